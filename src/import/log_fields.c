#include "import/log_fields.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MAX_KNOWN_NAMES = 4096,
    MAX_LETTERS = 127,
    RANKS_PER_TIER = 4,
};

/* Lists have a space on either side of each name, which is in lower case with no punctuation. */
static const struct naming {
    enum log_field field;
    uint8_t tier; /* the higher, the surer */
    bool may_end; /* it also counts, for less, at the end of any longer name */
    double unit_ms;
    const char *names;
} namings[] = {
    {FIELD_TIME, 4, true, 0, " timestamp datetime starteddatetime starttime eventtime "},
    {FIELD_TIME, 4, false, 0, " startutc startlocal "},
    {FIELD_TIME, 3, true, 0, " time "},
    {FIELD_TIME, 3, false, 0, " ts timelocal timeiso8601 timeiso epoch msec asctime timeunix "},
    {FIELD_TIME, 2, false, 0, " t start started startedat sentat when localtime unixtime "},
    {FIELD_TIME, 1, false, 0, " created createdat at requesttime timegenerated datestamp utc "},
    {FIELD_DATE, 1, false, 0, " date day "},
    {FIELD_STATUS, 4, true, 0,
     " statuscode httpstatus httpcode responsecode responsestatus httprequeststatus "},
    {FIELD_STATUS, 3, true, 0, " status "},
    {FIELD_STATUS, 2, false, 0, " scstatus resultcode returncode "},
    {FIELD_STATUS, 1, false, 0, " code "},
    {FIELD_URL, 3, true, 0, " url uri urloriginal urlfull uristem requestline "},
    {FIELD_URL, 2, true, 0, " path endpoint "},
    {FIELD_URL, 2, false, 0, " request httptarget "},
    {FIELD_QUERY, 1, true, 0, " query querystring args "},
    {FIELD_SPACE, 3, false, 0, " spaceid "},
    {FIELD_SPACE, 2, false, 0, " space "},
    {FIELD_SPACE, 1, false, 0, " spacename "},
    {FIELD_METHOD, 1, true, 0, " method verb "},
    {FIELD_PROJECT, 1, false, 0, " project projectid projectname "},
    {FIELD_LATENCY, 4, true, 1000, " upstreamresponsetime upstreamtime "},
    {FIELD_LATENCY, 5, false, 1000, " requesttime rt "},
    {FIELD_LATENCY, 3, false, 1000, " urt "},
    {FIELD_LATENCY, 5, true, 0, " latency duration elapsed responsetime elapsedtime "},
    {FIELD_LATENCY, 2, true, 0, " timetaken took totaltime servicetime "},
    {FIELD_LATENCY, 1, false, 0, " time "},
    {FIELD_MESSAGE, 1, true, 0, " message msg log line error err textpayload content "},
};

/* Words before a name that say it is of the HTTP exchange, and words that say nothing. */
static const char exchange_words[] = " http request req response res resp chat ";
static const char empty_words[] = " json payload fields attributes source extra data context ctx"
                                  " record event message log properties access ";
static const char ignored_words[] = " referer referrer header headers cookie cookies redirect ";
static const char amount_words[] =
    " bytes size length len count total port pid id line lineno worker thread ms ";

static const struct {
    double ms;
    const char *names;
} units[] = {
    {1000, " s sec secs second seconds "},
    {1, " ms msec msecs milli millis millisecond milliseconds "},
    {1e-3, " us µs μs usec micro micros microsecond microseconds "},
    {1e-6, " ns nsec nano nanos nanosecond nanoseconds "},
};

/* A name's letters and digits, and where each of its words starts. */
struct words {
    char letters[MAX_LETTERS + 1];
    uint8_t starts[MAX_LETTERS + 2];
    size_t count;
};

static bool listed(const char *list, const char *word, size_t length)
{
    const char *end = list + strlen(list);
    for (const char *at = list + 1; length && (at = memmem(at, (size_t)(end - at), word, length));
         at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool word_listed(const char *list, const struct words *words, size_t index)
{
    return listed(list, words->letters + words->starts[index],
                  (size_t)(words->starts[index + 1] - words->starts[index]));
}

double log_unit_ms(const char *unit)
{
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (listed(units[i].names, unit, strlen(unit)))
            return units[i].ms;
    return 0;
}

/* At punctuation, and at the capitals of statusCode and HTTPStatus. */
static void split_words(const char *text, struct words *words)
{
    size_t length = 0;
    unsigned char before = ' ';
    words->count = 0;
    for (; *text && length < MAX_LETTERS; text++) {
        const unsigned char letter = (unsigned char)*text;
        const bool capital =
            isupper(letter) && (!isupper(before) || islower((unsigned char)text[1]));
        const bool counts = isalnum(letter) || letter > 127;
        if (counts && (capital || before == ' '))
            words->starts[words->count++] = (uint8_t)length;
        if (counts)
            words->letters[length++] = (char)tolower(letter);
        before = counts ? letter : ' ';
    }
    words->letters[length] = '\0';
    words->starts[words->count] = (uint8_t)length;
}

/* Gives the rank of a naming that matches from word `first` on. */
static uint8_t rank_after(const struct naming *naming, const struct words *words, size_t first)
{
    int bonus = first == 0 ? 2 : 1;
    for (size_t i = 0; i < first; i++) {
        if (word_listed(exchange_words, words, i))
            bonus = 3;
        else if (!word_listed(empty_words, words, i))
            return naming->may_end ? (uint8_t)(RANK_ENDING + naming->tier) : 0;
    }
    return (uint8_t)(RANK_NAMED + naming->tier * RANKS_PER_TIER + bonus);
}

/* Only the first `length` letters count. A unit was cut off after them if `unit_ms` is not 0. */
static void rank_endings(const struct words *words, size_t length, double unit_ms,
                         struct field_name *name)
{
    for (size_t first = 0; first < words->count && words->starts[first] < length; first++) {
        const size_t start = words->starts[first];
        for (const struct naming *naming = namings; naming < namings + COUNT_OF(namings);
             naming++) {
            const bool has_units = naming->field == FIELD_TIME || naming->field == FIELD_LATENCY;
            if ((unit_ms > 0 && !has_units) ||
                !listed(naming->names, words->letters + start, length - start))
                continue;
            const uint8_t rank = rank_after(naming, words, first);
            if (rank <= name->ranks[naming->field])
                continue;
            name->ranks[naming->field] = rank;
            if (naming->field == FIELD_LATENCY)
                name->unit_ms = unit_ms > 0 ? unit_ms : naming->unit_ms;
        }
    }
}

static void rank_words(struct words *words, struct field_name *name)
{
    for (size_t i = 0; i < words->count; i++) {
        name->is_ignored |= word_listed(ignored_words, words, i);
        name->is_amount |= word_listed(amount_words, words, i);
    }
    if (name->is_ignored)
        return;
    /* Kibana adds ".keyword". */
    if (words->count > 1 && word_listed(" keyword ", words, words->count - 1))
        words->letters[words->starts[--words->count]] = '\0';

    const size_t length = strlen(words->letters);
    rank_endings(words, length, 0, name);
    for (size_t cut = 1; cut < length; cut++) {
        const char *ending = words->letters + cut;
        const double unit_ms = log_unit_ms(ending);
        const bool is_utc = strcmp(ending, "utc") == 0;
        if (unit_ms > 0 || is_utc)
            rank_endings(words, cut, unit_ms, name);
        if (unit_ms > 0 && cut > 2 && text_after(ending - 2, "in"))
            rank_endings(words, cut - 2, unit_ms, name);
        name->is_utc |= is_utc;
    }
    /* A stated unit is surer than one that must be worked out. */
    if (name->ranks[FIELD_LATENCY] && name->unit_ms > 0)
        name->ranks[FIELD_LATENCY]++;
}

/* By its whole name, or by what follows a dot in it. */
static bool is_chosen(const char *text, const struct field_choice *choice)
{
    const size_t length = strlen(text), wanted = strlen(choice->name);
    return length >= wanted && strcasecmp(text + length - wanted, choice->name) == 0 &&
           (length == wanted || text[length - wanted - 1] == '.');
}

static void apply_choices(struct field_names *names, const struct words *words,
                          struct field_name *name)
{
    const struct field_choice *choices = names->choices->list.items;
    const size_t count = names->choices->list.count;
    for (size_t i = 0; i < count; i++) {
        name->ranks[choices[i].field] = 0;
        if (is_chosen(name->text, &choices[i]))
            memset(name->ranks, 0, sizeof name->ranks);
    }
    for (size_t i = 0; i < count; i++) {
        if (!is_chosen(name->text, &choices[i]))
            continue;
        name->ranks[choices[i].field] = RANK_GIVEN + (strcasecmp(name->text, choices[i].name) == 0);
        name->is_ignored = false;
        names->choice_met[choices[i].field] = true;
        if (choices[i].unit_ms > 0)
            name->unit_ms = choices[i].unit_ms;
        else if (name->unit_ms <= 0 && words->count)
            name->unit_ms = log_unit_ms(words->letters + words->starts[words->count - 1]);
    }
}

const struct field_name *field_names_get(struct field_names *names, const char *text)
{
    struct field_name *name = map_get_text(&names->known, text);
    if (name)
        return name;
    const size_t size = strlen(text) + 1;
    name = mem_zeroed(sizeof *name + size);
    name->text = memcpy(name + 1, text, size);
    map_put_text(&names->known, text, name);

    struct words words;
    split_words(text, &words);
    rank_words(&words, name);
    apply_choices(names, &words, name);
    return name;
}

void field_names_trim(struct field_names *names)
{
    if (map_count(&names->known) > MAX_KNOWN_NAMES)
        field_names_release(names);
}

void field_names_release(struct field_names *names)
{
    map_clear(&names->known, free);
}

bool field_names_check(const struct field_names *names, struct error *error)
{
    for (size_t i = 0; i < names->choices->list.count; i++) {
        const struct field_choice *choice = &names->choices->list.items[i];
        if (!names->choice_met[choice->field])
            return FAIL(error,
                        "--field %s=%s: the log has no column or key of that name; join nested "
                        "keys with dots, and import logs of other layouts separately",
                        log_field_word(choice->field), choice->name);
    }
    return true;
}

const char *log_field_word(enum log_field field)
{
    static const char *const words[FIELD_COUNT] = {
        "time",  "date",   "status",  "url",     "query",
        "space", "method", "project", "latency", "message",
    };
    return words[field];
}

bool log_field_choose(const char *text, struct field_choices *choices, struct error *error)
{
    for (enum log_field field = 0; field < FIELD_MESSAGE; field++) {
        const char *name = text_after(text, phrase_of("%s=", log_field_word(field)).text);
        struct field_choice choice = {.field = field};
        if (!name || !*name || !TEXT_COPY(choice.name, name))
            continue;
        char *colon = field == FIELD_LATENCY ? strrchr(choice.name, ':') : NULL;
        choice.unit_ms = colon ? log_unit_ms(colon + 1) : 0;
        if (colon && choice.unit_ms > 0)
            *colon = '\0';
        *ARRAY_PUSH(&choices->list) = choice;
        return true;
    }
    return FAIL(error,
                "--field: '%s' is not FIELD=NAME, where FIELD is time, date, status, url, query, "
                "space, method, project or latency, and NAME is the log's name for it",
                text);
}
