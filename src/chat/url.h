/* Reading parts of a URL without changing it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Undoes percent-encoding into a new string; NULL if that gives a control character. */
char *url_decode(const char *text, size_t size);

/* What follows the first '?', or else an empty string. */
const char *url_query(const char *target);

/* The value of the first parameter of that name that has one, as a new string, or NULL. */
char *url_parameter(const char *query, const char *name);
bool url_has_parameter(const char *query, const char *name);
/* Likewise for a form, where '+' is a space and a value may have lines. */
char *url_form_field(const char *form, const char *name);
/* Joins a path and a query, or NULL, and gives a value to a parameter that has none. */
char *url_with_parameter(const char *path, const char *query, const char *name, const char *value);
/* Takes every parameter of that name out of the query, in place. */
void url_remove_parameter(char *query, const char *name);
