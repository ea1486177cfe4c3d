/* Input: a program's output. How it is divided between reads must make no difference. */
#include "fuzz.h"

#include "message/transcript.h"

#include <jansson.h>

static char *read_in_pieces(const char *input, size_t size, size_t piece_bytes)
{
    struct transcript *transcript = transcript_new();
    for (size_t at = 0; at < size; at += piece_bytes)
        transcript_write(transcript, input + at, size - at < piece_bytes ? size - at : piece_bytes);
    transcript_finish(transcript);
    char *text = transcript_take(transcript);
    transcript_free(transcript);
    return text;
}

void fuzz(char *input, size_t size)
{
    char *whole = read_in_pieces(input, size, size), *pieces = read_in_pieces(input, size, 3);
    json_t *valid = json_string(whole);
    assert(valid && strcmp(whole, pieces) == 0 && !strpbrk(whole, "\x1B\r\b\a"));
    json_decref(valid);
    free(whole);
    free(pieces);
}
