from dataclasses import replace

from playwright.sync_api import expect

from kioskd.choices import LANGUAGES

SENTENCES = """async () => {
  const { LANGUAGES } = await import("/page/language.js");
  const words = Object.values(await import("/page/words.js"));
  const own = words.flatMap((each) => (each.length ? [each] : Object.values(each).flat()));
  const keys = [...document.querySelectorAll(".word")].map((key) => key.textContent);
  return [[...own, ...keys], LANGUAGES];
}"""
OVERFLOWS = """() => [...document.querySelectorAll("h1, #detail, .word")].some((each) =>
  each.scrollWidth > each.clientWidth || each.getBoundingClientRect().bottom > innerHeight)"""


def test_every_sentence_is_in_every_language_and_fits(page, screen, visitor):
    screen.show(replace(visitor, prompt="show_card", pin_pad=True))
    page.goto(screen.url)
    english, languages = page.evaluate(SENTENCES)
    assert languages.keys() == LANGUAGES.keys() - {"en"}
    for code, words in languages.items():
        assert [each for each in english if words[each].count("{}") != each.count("{}")] == []
        screen.language = code
        screen.show(replace(visitor, prompt="show_card", pin_pad=True))
        expect(page.locator("#detail")).to_have_text(words["Present your card, or enter your PIN"])
        expect(page.locator("html")).to_have_css("direction", "rtl" if code == "ar" else "ltr")
        expect(page.locator(".enter")).to_have_text(words["OK"])
        for size in ((320, 480), (800, 480)):
            page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
            assert not page.evaluate(OVERFLOWS), (code, size)
    screen.announce(True, "match", "Hello")
    expect(page.locator("#detail")).to_have_text("Hello")
