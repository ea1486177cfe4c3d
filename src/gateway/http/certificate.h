/* The certificate and key for serving HTTPS. */
#pragma once

#include "config/config.h"

#include <openssl/ssl.h>

/* Reads gateway.tls_cert and gateway.tls_key. */
SSL_CTX *certificate_load(const struct config *config, struct error *error);
