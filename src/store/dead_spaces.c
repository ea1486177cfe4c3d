#include "store/dead_spaces.h"

#include "store/db/sql.h"

size_t dead_spaces_read(struct store *store, struct target *spaces, size_t max_count)
{
    sqlite3_stmt *row = SQL_QUERY(store,
                                  "SELECT substr(name, length('spaces/') + 1) FROM subjects"
                                  " WHERE dead AND name GLOB 'spaces/*'"
                                  " ORDER BY dead DESC, name LIMIT ?",
                                  INT((int64_t)max_count));
    size_t count = 0;
    while (sql_next(store, row))
        spaces[count++] = target_of(TARGET_SPACE, sql_text(row, 0));
    return count;
}
