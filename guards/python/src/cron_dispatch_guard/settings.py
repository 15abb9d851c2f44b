"""The token and the switches, from the env file that the dispatcher reads and from the process."""

import io
import os
import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from dotenv import dotenv_values

# The values of each switch, from the safest.
SWITCHES = {
    "ENABLED": ["false", "true"],
    "DESTRUCTIVE_ENABLED": ["false", "manual", "true"],
    "EXTERNAL_DELIVERY_ENABLED": ["false", "true"],
}
SWITCH_NAMES = [prefix + switch for switch in SWITCHES for prefix in ("CRON_", "DEV_CRON_")]
# A line that starts with a variable of the guard's, and goes on. An `export` of names alone sets nothing.
MEANT_AS_ASSIGNMENT = re.compile(
    r"\s*(?!export[\w\s]*$)(?:export\s+|(?P<set>set)\s+)?"
    rf"(?P<name>(?:DEV_)?CRON_(?:TOKEN|TOKEN_FILE|{'|'.join(SWITCHES)}))\b\s*(?P<sign>[^\s#.-])"
)
TOKEN = re.compile(r"[!-~][ -~]{30,}[!-~]")


class SettingsError(ValueError):
    """A variable or the env file is wrong. The message never has a variable's value."""


@dataclass(frozen=True, repr=False)
class Settings:
    is_production: bool
    token: str
    is_enabled: bool
    destructive: str
    external_delivery_allowed: bool

    @property
    def token_header(self) -> str:
        return "x-cron-token" if self.is_production else "x-dev-cron-token"

    @property
    def code_prefix(self) -> str:
        return "CRON_" if self.is_production else "CRON_DEVELOPMENT_"

    def allows_destructive(self, trigger: str | None) -> bool:
        is_by_hand = trigger in ("manual", "backfill")
        return self.destructive == "true" or (self.destructive == "manual" and is_by_hand)


def read_settings(env_file: Path | None, inherited: Mapping[str, str]) -> Settings:
    """The file's value comes before the process's, but of two values of a switch the safer wins."""
    own = _read_env_file(env_file) if env_file else {}
    variables = {name: value for name, value in {**inherited, **own}.items() if value}
    is_production = "CRON_TOKEN" in variables or "CRON_TOKEN_FILE" in variables
    prefix = "CRON_" if is_production else "DEV_CRON_"
    _refuse_unread(variables, is_production)

    def switch(name: str, default: str) -> str:
        values = {source[prefix + name].lower() for source in (own, inherited) if source.get(prefix + name)}
        if not values <= set(SWITCHES[name]):
            raise SettingsError(f"{prefix}{name}: expected {' or '.join(reversed(SWITCHES[name]))}")
        return min(values, key=SWITCHES[name].index, default=default)

    folder = env_file.parent if env_file and f"{prefix}TOKEN_FILE" in own else Path()
    return Settings(
        is_production=is_production,
        token=_read_token(f"{prefix}TOKEN", variables, folder),
        is_enabled=switch("ENABLED", "true") == "true",
        destructive=switch("DESTRUCTIVE_ENABLED", "false"),
        external_delivery_allowed=switch("EXTERNAL_DELIVERY_ENABLED", str(is_production).lower()) == "true",
    )


def _read_env_file(path: Path) -> dict[str, str]:
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):
            raise SettingsError(f"{path}: expected a regular file, found a folder or a device")
        if mode & 0o066:
            raise SettingsError(f"{path}: group or others can read or write it; run chmod 600 on it")
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"{path}: the env file cannot be read ({type(error).__name__})") from None
    parsed = dotenv_values(stream=io.StringIO(text), interpolate=False)
    values = {name: value for name, value in parsed.items() if value is not None}
    _refuse_skipped_lines(path, text, values)
    return values


def _refuse_skipped_lines(path: Path, text: str, values: Mapping[str, str]) -> None:
    """dotenv skips a line that it cannot read, which would leave a switch's default in force."""
    for number, line in enumerate(text.split("\n"), 1):
        match = MEANT_AS_ASSIGNMENT.match(line)
        if match and (match["set"] or match["sign"] != "=" or match["name"] not in values):
            name = match["name"]
            advice = f"write it as {name}=value, and close any quote above it"
            raise SettingsError(f"{path}:{number}: {name}: this line is not read; {advice}")


def _read_token(name: str, variables: Mapping[str, str], folder: Path) -> str:
    token = variables.get(name)
    if token is None and f"{name}_FILE" in variables:
        token = _read_token_file(f"{name}_FILE", folder / variables[f"{name}_FILE"])
    if token is None:
        raise SettingsError("Neither CRON_TOKEN nor DEV_CRON_TOKEN is set. Set the one that dispatch has.")
    if not TOKEN.fullmatch(token):
        raise SettingsError(
            f"{name}: expected 32 or more printable ASCII characters; `openssl rand -hex 32` makes one"
        )
    return token


def _read_token_file(name: str, path: Path) -> str:
    """No message shows the path, which may be the token itself, set in the wrong variable."""
    try:
        if os.stat(path).st_mode & 0o002:
            raise SettingsError(f"{name}: anyone can write to its file; run chmod o-w on it")
        return path.read_text(encoding="latin-1").rstrip("\r\n")
    except OSError:
        raise SettingsError(f"{name}: expected the path of a file that can be read") from None


def _refuse_unread(variables: Mapping[str, str], is_production: bool) -> None:
    """A switch that is not read would leave its default in force, and nobody would notice."""
    for name in variables:
        if is_production and name.startswith("DEV_CRON_"):
            raise SettingsError(f"{name} is set, and production refuses every DEV_CRON_*; remove it")
        if name not in SWITCH_NAMES:
            for meant in SWITCH_NAMES:
                if _is_mistyped(name.upper(), meant):
                    raise SettingsError(f"{name} is not read, and is very like {meant}; rename it")
        elif not is_production and name.startswith("CRON_") and f"DEV_{name}" not in variables:
            raise SettingsError(f"{name} is set, but with no CRON_TOKEN the guard reads DEV_{name}; set that")


def _is_mistyped(typed: str, known: str) -> bool:
    if abs(len(typed) - len(known)) > 2:
        return False
    changes = (change for change in SequenceMatcher(None, typed, known).get_opcodes() if change[0] != "equal")
    edits = sum(
        max(end - start, other_end - other_start) for _, start, end, other_start, other_end in changes
    )
    # Two edits can make another word of CRON, as in CDN_ENABLED.
    return edits < 2 or (edits == 2 and ("CRON" in typed or sorted(typed) == sorted(known)))
