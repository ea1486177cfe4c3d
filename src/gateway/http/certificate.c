#include "gateway/http/certificate.h"

#include <openssl/err.h>

SSL_CTX *certificate_load(const struct config *config, struct error *error)
{
    const char *certificate = config->gateway.tls_cert, *key = config->gateway.tls_key;
    SSL_CTX *tls = mem_checked(SSL_CTX_new(TLS_server_method()));
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    /* Or an encrypted key would stop everything for a prompt on the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(tls, "");
    const bool has_certificate = SSL_CTX_use_certificate_chain_file(tls, certificate) == 1;
    if (has_certificate && SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) == 1 &&
        SSL_CTX_check_private_key(tls) == 1)
        return tls;

    const unsigned long cause = ERR_get_error();
    ERR_clear_error();
    SSL_CTX_free(tls);
    error_set(error, "cannot use %s as gateway.%s: %s", has_certificate ? key : certificate,
              has_certificate ? "tls_key" : "tls_cert",
              ERR_SYSTEM_ERROR(cause) ? strerror(ERR_GET_REASON(cause))
              : has_certificate       ? "it is not the unencrypted PEM key of that certificate"
                                      : "it is not a PEM certificate");
    return NULL;
}
