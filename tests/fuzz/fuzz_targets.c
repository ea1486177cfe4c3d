/* Targets, addresses and address ranges. */
#include "fuzz.h"

#include "base/address.h"
#include "call/place.h"

void fuzz(char *input, size_t size)
{
    (void)size;
    struct error error;
    struct target target;
    if (target_parse(input, &target, &error))
        assert(strcmp(target_of(target_kind(&target), target_bare_name(&target)).name, input) == 0);

    struct address address;
    struct address_range range;
    if (address_parse(input, &address, &error))
        assert(address_format(&address).text[0] != ':');
    if (address_range_parse(input, &range, &error))
        assert(range.prefix_bits <= 128);
}
