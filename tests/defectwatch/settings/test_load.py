import tomllib

import pytest

from defectwatch.errors import SettingsError
from defectwatch.settings.load import load_settings, parse_settings
from defectwatch.settings.lookup import LineSettingsLookup


def lookup(text):
    return LineSettingsLookup(parse_settings(tomllib.loads(text)))


def test_the_exact_name_beats_a_longer_pattern_which_beats_a_shorter_and_the_defaults():
    settings_of = lookup("""
        defaults = { limit = 0.1, level = 0.9 }
        lines."smt-1" = { limit = 0.01 }
        lines."smt-*" = { limit = 0.02, silent_after = "10m" }
        lines."s*" = { limit = 0.03 }
        lines."cell[1]" = { limit = 0.04 }
    """)
    names = ("smt-1", "smt-2", "stamp", "fill", "cell[1]")
    assert [settings_of(name).limit for name in names] == [0.01, 0.02, 0.03, 0.1, 0.04]
    assert (settings_of("smt-1").silent_after, settings_of("smt-1").level) == (600, 0.9)


@pytest.mark.parametrize("written", ["0.002", '"0.002"', '"0.2%"', '"2000ppm"', '"2000 PPM"'])
def test_a_rate_can_be_written_in_any_unit(written):
    settings = lookup(
        f"defaults = {{ limit = {written}, prior = {{ mean = {written}, sd = 0.001 }} }}"
    )
    assert settings("a").limit == settings("a").prior["mean"] == 0.002


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("colour = 1", "unknown key `colour`"),
        ("limit = 0.02", r"`limit` belongs under \[defaults\]"),
        ("lines.limit = 0.02", "lines.limit"),
        ("defaults.limt = 0.02", "defaults: unknown key `limt`"),
        ('lines."smt-*".limit = -1', r'lines."smt-\*".limit'),
        ("defaults.limit = nan", "defaults.limit"),
        ('defaults.limit = "2 percent"', "defaults.limit.*0.2%"),
        ("defaults.level = 95", "defaults.level"),
        ('defaults.silent_after = "soon"', "defaults.silent_after"),
        ('defaults.rules_off = ["shift"]', "defaults.rules_off"),
        ("defaults = { limit = 0.01, warn = 0.02 }", "defaults.warn"),
        ('lines.a = { model = "beta", limit = 2 }', "`limit` is 2"),
        ('lines.a = { model = "gamma", prior = "flat" }', "`prior`"),
        ('lines.a = { model = "beta", prior = { mean = 0.1, sd = 0.9 } }', "`prior`.*sd"),
        ("lines.a.prior = { a = 1 }", "`prior`"),
        ("lines.a.false_calls = { shape = 1, rate = 0 }", "`false_calls`"),
        ("lines.a = { false_reject_rate = 0.6, escape_rate = 0.5 }", "add up"),
        ('service.deployment = "a:b"', "service.deployment"),
        ('kafka.alerts_topic = "inspections"', "must differ"),
        ('notify = [{ lines = "a" }]', r"notify\[0\].*url"),
        ("[defaults", "line 1|end of document"),
    ],
)
def test_bad_settings_name_the_key(tmp_path, text, named):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(SettingsError, match=f"settings.toml: .*({named})"):
        load_settings(tmp_path / "settings.toml")


def test_secrets_come_from_the_environment_and_stay_out_of_a_repr(monkeypatch):
    monkeypatch.setenv("DEFECTWATCH_KAFKA_PASSWORD", "hunter2")
    monkeypatch.setenv("DEFECTWATCH_NOTIFY", "json://localhost/hunter2")
    settings = load_settings(deployment="north")
    assert (settings.kafka.password, settings.notify[0].url) == (
        "hunter2",
        "json://localhost/hunter2",
    )
    assert settings.kafka.alerts_topic == "north.alerts"
    assert "hunter2" not in repr(settings)
