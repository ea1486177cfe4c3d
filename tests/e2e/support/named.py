"""Named webhooks: their files and settings, and Alertmanager's payload."""

from pathlib import Path
from typing import Any

# For a gateway whose test is not about pacing.
QUICK = {"quota.space_writes": "1000/s", "retry.max_backoff": "20ms"}


def write_url(directory: Path, name: str = "ops", space: str = "AAAA",
              token: str = "first-token") -> Path:
    """The host is one that cannot be reached, since only the path and query may be used."""
    path = directory / f"{name}.url"
    path.write_text(f"https://chat.invalid/v1/spaces/{space}/messages?key=api-key&token={token}\n")
    return path


def named_webhook(directory: Path, name: str = "ops", space: str = "AAAA", key: str | None = None,
                  **more: str) -> dict[str, object]:
    """Writes the files, and gives the settings."""
    settings: dict[str, object] = {"url_file": write_url(directory, name, space), **more}
    if key:
        (directory / f"{name}.key").write_text(f"{key}\n")
        settings["key_file"] = directory / f"{name}.key"
    return {f"webhook.{name}.{setting}": value for setting, value in settings.items()}


def notification(name: str, count: int = 1, status: str = "firing",
                 **labels: str) -> dict[str, Any]:
    common = {"alertname": name, **labels}
    return {"version": "4", "groupKey": f'{{}}:{{alertname="{name}"}}', "status": status,
            "commonLabels": common,
            "alerts": [{"status": status, "labels": {**common, "instance": f"host-{number}."}}
                       for number in range(count)]}
