#include "cli/choice.h"
#include "cli/with_model.h"
#include "report/report.h"

static enum exit_status report(const struct invocation *invocation, struct model *model,
                               struct error *error)
{
    const bool is_named =
        invocation_flag(invocation, "db") || invocation_flag(invocation, "config");
    const char *db_path = is_named ? invocation->db_path : NULL;
    struct choice choice;
    enum exit_status status = choice_read(invocation, model, &choice, error);
    if (status == EXIT_DONE &&
        !(choice.incident ? report_incident(model, choice.incident, db_path, stdout, error)
                          : report_range(model, choice.span, db_path, stdout, error)))
        status = EXIT_FAILED;
    choice_release(&choice);
    return status;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    return with_model(invocation, STORE_READ, report, error);
}

const struct command command_report = {
    .name = "report",
    .operands = "[INCIDENT]",
    .summary = "Print a post-mortem of an incident or a range, in Markdown",
    .max_operands = 1,
    .flags = (const struct flag[]){RANGE_FLAGS, {0}},
    .run = run,
};
