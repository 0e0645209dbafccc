from emulator.world.diagnosis.masking import masked, masked_start
from tests.harness.events import message


def test_the_start_of_a_value_is_short_however_long_the_value_is():
    value = {"lines": ["a=1 " * 10_000, *range(10_000)], **{f"k{n}": n for n in range(10_000)}}
    shown = str(masked_start(value))
    assert len(shown) < 10_000
    assert shown[:2000] == str(masked(value))[:2000]


def test_wherever_the_cut_falls_it_leaves_no_half_of_a_secret():
    url = f"https://me:{'hunter2' * 60}@example.com"
    for length in range(3000, 4200, 50):
        # Masking the first secret brings the second to the front.
        shown = masked_start(f"sk-ant-{'x' * length} {url} {'and so on ' * 200}")
        assert "hunter2" not in shown
        assert "xxxx" not in shown


def test_the_report_masks_a_secret_that_its_timeline_shortens(api):
    api.load("timing: instant\nagents: {'*': {script: []}}")
    api.session(initial_events=[message(f"Clone https://me:{'hunter2' * 10}@example.com")])
    assert "Clone https://***@example.com" in api.http.get("/_emulator/report").text
