import tempfile
import unittest
from pathlib import Path

from cron_dispatch_guard import Guard, SettingsError
from cron_dispatch_guard.settings import read_settings

TOKEN = "cron-token-0123456789abcdef-${HOME}"
URL = "postgresql://app@127.0.0.1:1/db"


class SettingsTest(unittest.TestCase):
    def file(self, text, mode=0o600, name="dispatch.env"):
        if not hasattr(self, "folder"):
            self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        path = self.folder / name
        path.write_text(text)
        path.chmod(mode)
        return path

    def test_the_name_of_the_token_picks_the_environment(self):
        development = read_settings(None, {"DEV_CRON_TOKEN": TOKEN})
        production = read_settings(None, {"CRON_TOKEN": TOKEN, "CDN_ENABLED": "1", "CRON_LOG_ENABLED": "1"})
        self.assertEqual(
            [(each.token_header, each.external_delivery_allowed) for each in (development, production)],
            [("x-dev-cron-token", False), ("x-cron-token", True)],
        )
        self.assertNotIn(TOKEN, repr(production))

    def test_the_file_wins_but_for_a_safer_switch(self):
        file = self.file(
            f"\ufeffexport CRON_TOKEN='{TOKEN}'\r\nCRON_ENABLED=true\r\nCRON_DESTRUCTIVE_ENABLED=Manual"
        )
        inherited = {"CRON_TOKEN": "x" * 32, "CRON_ENABLED": "false", "CRON_DESTRUCTIVE_ENABLED": "true"}
        settings = read_settings(file, inherited)
        self.assertEqual((settings.token, settings.is_enabled), (TOKEN, False))
        triggers = ["schedule", None, "manual", "backfill"]
        self.assertEqual([settings.allows_destructive(each) for each in triggers], [False, False, True, True])

    def test_a_token_file_is_found_from_the_env_file(self):
        self.file(f"{TOKEN}\n", 0o644, "token")
        self.assertEqual(read_settings(self.file("CRON_TOKEN_FILE=token"), {}).token, TOKEN)

    def test_wrong_settings_are_refused_without_their_values(self):
        development = {"DEV_CRON_TOKEN": TOKEN}
        for env, message in [
            ({}, "Neither CRON_TOKEN nor"),
            ({"CRON_TOKEN": TOKEN[:31]}, "32 or more"),
            ({"CRON_TOKEN_FILE": TOKEN}, "a file that can be read"),
            ({"CRON_TOKEN_FILE": str(self.file(TOKEN, 0o666))}, "anyone can write"),
            ({**development, "CRON_TOKEN": TOKEN}, "production refuses every DEV_CRON_"),
            ({**development, "CRON_ENABLED": "false"}, "reads DEV_CRON_ENABLED"),
            ({**development, "DEV_CRON_ENABLED": "no"}, "expected true or false"),
            ({**development, "DEV_CRON_ENABLE": "false"}, "very like DEV_CRON_ENABLED"),
            ({"CRON_TOKEN": TOKEN, "corn_enabled": "false"}, "very like CRON_ENABLED"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(SettingsError, message) as caught:
                Guard(receipts=URL, env=env)
            self.assertNotIn(TOKEN[:31], str(caught.exception))

    def test_a_line_that_names_a_switch_and_sets_nothing_is_refused(self):
        env = {"CRON_TOKEN": TOKEN}
        for text in [
            "CRON_ENABLED=true\nCRON_ENABLED: false",
            "\nset CRON_ENABLED=false",
            'NOTE="open\nCRON_ENABLED=false\nOTHER="a"',
        ]:
            with (
                self.subTest(text),
                self.assertRaisesRegex(SettingsError, ":2: CRON_ENABLED: this line is not"),
            ):
                read_settings(self.file(text), env)
        harmless = "# CRON_ENABLED: false\nexport CRON_ENABLED CRON_TOKEN\nOTHER: 1\nCRON_ENABLED = true"
        self.assertTrue(read_settings(self.file(harmless), env).is_enabled)

    def test_an_env_file_must_be_private_and_there(self):
        for path, message in [(self.file("", 0o640), "chmod 600"), (self.folder / "no", "cannot be read")]:
            with self.assertRaisesRegex(SettingsError, message):
                Guard(receipts=URL, env_file=path, env={"CRON_TOKEN": TOKEN})

    def test_wrong_receipts_are_refused_without_their_password(self):
        for receipts in ["", None, "memory", "postgresql+psycopg://app:sesame@127.0.0.1/db"]:
            with self.assertRaisesRegex(ValueError, "expected receipts to be a URL") as caught:
                Guard(receipts=receipts, env={"CRON_TOKEN": TOKEN})
            self.assertNotIn("sesame", f"{caught.exception} {caught.exception.__context__}")

    def test_a_wrong_route_is_refused_at_the_start(self):
        guard = Guard(receipts=URL, env={"CRON_TOKEN": TOKEN})
        guard.job("GET /급여")(print)
        for route in ["/a", "GET /a?b=1", "GET /_dispatch/a", "GET /%EA%B8%89%EC%97%AC"]:
            with self.subTest(route), self.assertRaisesRegex(ValueError, "guard.job: "):
                guard.job(route)(print)
