"""The Grafana dashboard's queries and the alert rules, in a Prometheus that scrapes a gateway."""

import json
import re
from contextlib import ExitStack
from string import Template

from support import ROOT, Reply, google_error, poll_until
from support.prometheus import Prometheus

DASHBOARD = json.loads((ROOT / "packaging/dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
VARIABLES = [variable for variable in DASHBOARD["templating"]["list"]
             if variable["type"] == "query"]


def drawn(prometheus, target, **chosen):
    """The legends of the query's series that are above zero, as Grafana would fill them in."""
    values = {variable["name"]: variable["allValue"] for variable in VARIABLES}
    expression = Template(target["expr"]).substitute(values, **chosen, __rate_interval="5m")
    return {re.sub(r"{{(\w+)}}", lambda name: labels[name[1]], target["legendFormat"])
            for labels, value in prometheus.query(expression) if value > 0}


def test_every_query_draws_a_bad_night(upstream, start_gateway, tmp_path):
    gateway = start_gateway(upstream, settings={
        "gateway.reply_wait": "0s", **{f"space.{space}.label": space.title()
                                       for space in ("SENT", "DEAD", "FULL")}})
    with ExitStack() as cleanup:
        prometheus = Prometheus(tmp_path, cleanup, gateway.address)
        for space in ("SENT", "DEAD", "FULL"):
            gateway.webhook(space)
        # A rate needs a sample from before the trouble.
        poll_until(lambda: prometheus.query("sum(chatquota_calls_ended_total) == 3"))

        def respond(request):
            return (google_error(400) if "DEAD" in request.path else
                    google_error(429, headers={"Retry-After": "600"}) if "FULL" in request.path
                    else Reply())

        upstream.respond = respond
        for space in ("SENT", "DEAD", "FULL"):
            gateway.webhook(space)
        gateway.wait_for_totals(delivered=4, dead=1, http_429=1)
        gateway.cli("queue", "promote", "6")
        upstream.respond = lambda request: google_error(429, headers={"Retry-After": "600"})
        gateway.call("GET", "/v1/spaces", project="bot")

        for target in TARGETS:
            poll_until(lambda: drawn(prometheus, target), explain=lambda: target["expr"])
        of_spaces = [target for target in TARGETS if "$space" in target["expr"]]
        assert [drawn(prometheus, target, space="FULL") for target in of_spaces] == [
            {"FULL Full space_writes"}, {"FULL Full offered"}, {"FULL Full sent"}, {"FULL Full"},
            {"FULL Full"}, {"FULL Full"}, set(), {"FULL Full"}]
        assert not any(drawn(prometheus, target, project="other")
                       for target in TARGETS if "$project" in target["expr"])

        choices = {}
        for variable in VARIABLES:
            metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)",
                                         variable["query"]).groups()
            choices[variable["name"]] = prometheus.ask(f"label/{label}/values", {"match[]": metric})
        assert choices == {"project": ["bot", "webhooks"], "space": ["DEAD", "FULL", "SENT"]}

        poll_until(lambda: [
            alert["annotations"]["summary"] for alert in prometheus.ask("alerts")["alerts"]
            if alert["labels"]["alertname"] == "ChatquotaDeadCalls"
        ] == ['Calls that were not delivered to spaces/DEAD (Dead): 1.'
              ' "chatquota queue list spaces/DEAD --dead" says why.'])
