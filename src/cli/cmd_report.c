#include "cli/choice.h"
#include "cli/with_model.h"
#include "report/html.h"
#include "report/markdown.h"
#include "report/report.h"

static enum exit_status report(const struct invocation *invocation, struct model *model,
                               struct error *error)
{
    const bool is_named =
        invocation_flag(invocation, "db") || invocation_flag(invocation, "config");
    struct choice choice;
    struct document document = {0};
    enum exit_status status = choice_read(invocation, model, &choice, error);
    const struct report_request request = {choice.incident, choice.span, choice.target,
                                           is_named ? invocation->db_path : NULL};
    if (status == EXIT_DONE && !report_describe(model, &request, &document, error))
        status = EXIT_FAILED;
    if (status == EXIT_DONE)
        (invocation_flag(invocation, "html") ? html_print : markdown_print)(&document, stdout);
    document_release(&document);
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
    .summary = "Print a post-mortem of an incident or a range, in Markdown or HTML",
    .max_operands = 1,
    .flags =
        (const struct flag[]){
            RANGE_FLAGS,
            {.name = "target", .value = "TARGET", .help = "only this space or project"},
            {.name = "html", .help = "print one web page, with charts"},
            {0}},
    .run = run,
};
