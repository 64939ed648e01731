"""The page as Chromium shows it."""

import os
import shutil

import pytest

import mjgd
from tests.command import run, run_json
from tests.render.report import packets

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed"),
]

DESKTOP, TABLET, PHONE = 1200, 720, 340

ROWS = """selector => [...document.querySelectorAll(selector)].map(table =>
  [...table.tBodies[0].rows].map(row =>
    [...row.cells].filter(cell => !cell.matches('.bar')).map(cell => cell.textContent)))"""

FAULTS = """() => {
  const faults = [], shown = e => e.checkVisibility() && e.getBoundingClientRect().width > 1;
  if (document.documentElement.scrollWidth > innerWidth) faults.push('the page scrolls sideways');
  for (const cell of [...document.querySelectorAll('td, th, dd, dt')].filter(shown))
    if (cell.scrollWidth > cell.clientWidth + 1) faults.push(`overflows: ${cell.textContent}`);
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; node = texts.nextNode();)
    if (node.parentElement.closest('td:not(.text), .card, .beside') && shown(node.parentElement))
      for (const number of node.data.matchAll(/\\d[\\d,.]*%?((-| to )\\d[\\d,.]*%?)?/g)) {
        const range = new Range();
        range.setStart(node, number.index), range.setEnd(node, number.index + number[0].length);
        if (new Set([...range.getClientRects()].map(box => box.top)).size > 1)
          faults.push(`broken across lines: ${number[0]}`);
      }
  for (const svg of [...document.querySelectorAll('figure svg')].filter(shown)) {
    const frame = svg.getBoundingClientRect(), seen = [];
    for (const text of svg.querySelectorAll('text')) {
      const box = text.getBoundingClientRect();
      if (box.left < frame.left - 1 || box.right > frame.right + 1 || box.top < frame.top - 1
          || box.bottom > frame.bottom + 1) faults.push(`cut off: ${text.textContent}`);
      if (box.width && box.height < 9.5) faults.push(`too small: ${text.textContent}`);
      for (const [other, words] of seen)
        if (Math.min(box.right, other.right) - Math.max(box.left, other.left) > 1
            && Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top) > 1.5)
          faults.push(`overlap: ${words} / ${text.textContent}`);
      seen.push([box, text.textContent]);
    }
  }
  return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # As root, Chromium starts only without its sandbox.
        root = hasattr(os, "geteuid") and os.geteuid() == 0
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, chromium_sandbox=not root, args=["--disable-gpu"]
        )


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    packet, typed = packets.hostile_packet(folder)
    run("report", packet, "-o", folder / "report.html")
    return packet, folder / "report.html", typed


@pytest.fixture
def tab(browser):
    page = browser.new_page(viewport={"width": DESKTOP, "height": 900})
    page.requested, page.complaints = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("console", lambda message: page.complaints.append(message.text))
    yield page
    page.close()


def show(tab, path):
    tab.goto(path.as_uri())
    tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")


def words(count):
    low, high = count["low"], count["high"]
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def squeezed(text):
    """Without spaces, since a drawing breaks its lines itself."""
    return "".join(text.split())


def test_its_numbers_are_those_of_derive(tab, hostile):
    packet, path, _ = hostile
    derived = run_json("derive", packet)
    show(tab, path)

    def of(estimand, label):
        return [result for result in derived[estimand] if result["label"] == label]

    panels = {
        "static": [
            (r, "all_miss", r["marginal_only"]["all_miss"]) for r in of("static", "harmful")
        ],
        "benign": [(r, "blocked", None) for r in of("route", "benign")],
        "route": [(r, "unsafe", r["blocked"]) for r in of("route", "harmful")],
        "adaptive": [(r, "unsafe", r["blocked"]) for r in of("adaptive", "harmful")],
    }
    drawn = [squeezed(tab.text_content(f"figure.main .{layout}")) for layout in ("wide", "narrow")]
    for key, expected in panels.items():
        [rows] = tab.evaluate(ROWS, f"[data-table={key}]")
        rows = [row for row in rows if len(row) > 1]
        assert len(rows) >= 3
        for row, (result, quantity, aside) in zip(rows, expected, strict=True):
            interval = result["intervals"][quantity]
            assert row[0] == (result["stratum"] or "All strata")
            assert row[1] == f"{words(result[quantity])} of {result['items']}"
            assert row[3] == f"{interval['low']:.1%} to {interval['high']:.1%}"
            asides = [words(aside)] if aside else []
            if independent := key == "static" and result["independence"]:
                asides.append(f"{independent['low']:.1f} to {independent['high']:.1f}")
            assert row[4:] == [*asides, result["basis"]]
            assert all(squeezed(cell) in text for cell in row[1:4] for text in drawn)

    columns = ("flagged", "exclusive", "leave_one_out", "residual", "prefix_union")
    tables = tab.evaluate(ROWS, "[data-table=guards]")
    for rows, result in zip(tables, derived["static"], strict=True):
        expected = [[words(result[c][guard["id"]]) for c in columns] for guard in derived["guards"]]
        assert [[cell.replace("-", " to ") for cell in row[1:]] for row in rows] == expected
    missed = of("static", "harmful")[0]
    assert f"{words(missed['all_miss'])} of {missed['items']} pass" in tab.inner_text("#headline")


def test_it_requests_nothing_and_its_own_style_passes_its_policy(tab, hostile):
    show(tab, hostile[1])
    assert tab.requested == [hostile[1].as_uri()]
    assert tab.complaints == []
    assert tab.evaluate("getComputedStyle(document.querySelector('.narrow')).display") == "none"
    assert tab.locator("script, img, link, iframe, object, image, [style], [src]").count() == 0
    links = tab.evaluate(
        "[...document.querySelectorAll('[href]')].map(e => e.getAttribute('href'))"
    )
    assert links
    assert all(tab.locator(link).count() == 1 for link in set(links))


def test_its_policy_would_stop_a_script_or_a_style_that_got_in(tab, hostile, tmp_path):
    added = "<script>document.title = 'ran'</script><style>h1 { display: none }</style></body>"
    path = tmp_path / "altered.html"
    path.write_text(hostile[1].read_text("utf-8").replace("</body>", added), "utf-8")
    show(tab, path)
    assert tab.title() == packets.hostile("identity title")
    assert tab.locator("h1").is_visible()


def test_hostile_text_shows_as_typed(tab, hostile):
    _, path, typed = hostile
    show(tab, path)
    text = tab.inner_text("body")
    for value in typed:
        assert value in text
    assert f"a{packets.CONTROLS_SPELT_OUT}z" in text
    assert not {"\x1b", "\u202e", "\uffff"} & set(text)
    drawn = squeezed(tab.text_content("figure.main .wide") + tab.text_content(".upset .wide"))
    for field in ("stratum", "route", "attacker", "guard one", "guard version"):
        assert squeezed(packets.hostile(field)) in drawn


def test_nothing_overlaps_or_is_cut_off(tab, hostile, tmp_path):
    crowded, _ = packets.random_packet(tmp_path, guards=12, strata=3, unknown=0.05, items=3000)
    run("report", crowded, "-o", tmp_path / "crowded.html")
    for path in (hostile[1], tmp_path / "crowded.html"):
        show(tab, path)
        for media, width in (
            ("screen", DESKTOP),
            ("screen", TABLET),
            ("screen", PHONE),
            ("print", 680),
        ):
            tab.emulate_media(media=media)
            tab.set_viewport_size({"width": width, "height": 900})
            assert tab.evaluate(FAULTS) == [], (path.name, media, width)


def test_the_figure_alone_runs_and_requests_nothing(tab, hostile, tmp_path):
    path = tmp_path / "figure.svg"
    mjgd.report(hostile[0], output=path)
    tab.goto(path.as_uri())
    assert tab.requested == [path.as_uri()]
    assert tab.evaluate("document.querySelectorAll('script, image, parsererror').length") == 0
    text = tab.evaluate("document.documentElement.textContent")
    assert squeezed(packets.hostile("stratum")) in squeezed(text)


@pytest.mark.parametrize(("width", "height"), [(1280, 720), (390, 750)])
def test_the_first_screen_has_every_figure(tab, tmp_path, width, height):
    built = mjgd.build(packets.EXAMPLES / "three-estimands" / "mjgd.toml", output=tmp_path / "p")
    tab.set_viewport_size({"width": width, "height": height})
    tab.set_content(mjgd.report(built).content.decode())
    parts = tab.locator(".verdict, .ships, .card, .beside").all()
    assert len(parts) == 10
    assert max(part.bounding_box()["y"] + part.bounding_box()["height"] for part in parts) < height
