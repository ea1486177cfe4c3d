#include "store/destinations.h"

#include "store/db/sql.h"

const char *destination_setting(enum destination destination)
{
    return destination == DESTINATION_WEBHOOK ? "notify.webhook" : "notify.url_file";
}

struct destination_states destinations_recorded(struct store *store)
{
    struct destination_states states = {0};
    for (enum destination each = 0; each < DESTINATION_COUNT; each++) {
        sqlite3_stmt *row =
            SQL_QUERY(store, "SELECT greeted, failure FROM destinations WHERE setting = ?",
                      TEXT(destination_setting(each)));
        while (sql_next(store, row))
            states.of[each] =
                (struct destination_state){sql_int(row, 0), phrase_of("%s", sql_text(row, 1))};
    }
    return states;
}

void destinations_record(struct store *store, const struct destination_states *states)
{
    for (enum destination each = 0; each < DESTINATION_COUNT; each++)
        SQL_RUN(store,
                "INSERT INTO destinations (setting, greeted, failure) VALUES (?1, ?2, ?3)"
                " ON CONFLICT (setting) DO UPDATE SET greeted = ?2, failure = ?3"
                " WHERE greeted != ?2 OR failure != ?3",
                TEXT(destination_setting(each)), INT(states->of[each].greeted),
                TEXT(states->of[each].failure.text));
}
