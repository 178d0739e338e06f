/* What the tests of the page share: the built programs, a scratch folder, and one browser. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

export const HOSTILE = `</script><img src=x onerror="document.title='taken'"><!--`;

const BUILD = process.env.REHEARSE_BUILD ?? fileURLToPath(new URL("../../build", import.meta.url));
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
/** Playwright drives the system's Firefox over WebDriver BiDi. */
const BROWSERS = {
  chromium: { type: chromium, args: QUIET },
  "firefox-esr": {
    type: firefox,
    channel: "moz-firefox",
    firefoxUserPrefs: { "network.dns.disabled": true },
  },
};
export const BROWSER = process.env.REHEARSE_BROWSER ?? "chromium";
const PATIENCE_MS = 60_000;
const SETTLING_MS = 10_000;
const WINDOW = { width: 1280, height: 900 };

export const scratch = mkdtempSync(join(tmpdir(), "rehearse-page-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

function run(program, words, status) {
  const done = spawnSync(join(BUILD, program), words.map(String), {
    cwd: scratch,
    encoding: "utf8",
  });
  assert.equal(done.status, status, `${words.join(" ")}: ${done.stderr}`);
  return done;
}

export const rehearse = (...words) => run("bin/rehearse", words, 0).stdout;
export const refusal = (...words) => run("bin/rehearse", words, 2).stderr;
export const synthesise = (...words) => run("tests/synthetic-trace", words, 0);

export function writeTraces() {
  const script = fileURLToPath(new URL("traces.py", import.meta.url));
  const done = spawnSync("python3", ["-B", script, scratch], { encoding: "utf8" });
  assert.equal(done.status, 0, done.stderr);
}

/** Starts the browser, and gives `use` its one tab. */
export async function withTab(use) {
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, BROWSER));
  const { type, ...options } = BROWSERS[BROWSER];
  const browser = await type.launch({ executablePath: places.find(existsSync), ...options });
  try {
    const page = await browser.newPage({ viewport: WINDOW });
    page.setDefaultTimeout(PATIENCE_MS);
    await use(page);
  } finally {
    await browser.close();
  }
}

/** Waits until what has been asked for is drawn. */
export const drawn = (page) =>
  page.evaluate(async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  });

/** Opens a page from disk. It must log nothing, throw nothing and ask for nothing. */
export async function visit(page, file, use) {
  const address = pathToFileURL(join(scratch, file)).href;
  const faults = [];
  const listeners = Object.entries({
    console: (message) => faults.push(message.text()),
    pageerror: (error) => faults.push(error.message),
    request(request) {
      if (request.url() !== address && !request.url().startsWith("data:"))
        faults.push(request.url());
    },
  });
  for (const [event, listener] of listeners) page.on(event, listener);
  try {
    await page.setViewportSize(WINDOW);
    await page.goto(address);
    await drawn(page);
    assert.deepEqual(faults, []);
    await use();
    await drawn(page);
    assert.deepEqual(faults, []);
  } finally {
    for (const [event, listener] of listeners) page.off(event, listener);
  }
}

/** The text of an element, on one line and with plain blanks. */
export async function textOf(page, selector) {
  await drawn(page);
  return (await page.locator(selector).first().innerText()).replace(/\s+/g, " ");
}

export async function press(page, selector, ...keys) {
  await page.locator(selector).first().focus();
  for (const key of keys) await page.keyboard.press(key);
}

export async function tipAfter(page, selector, ...keys) {
  await press(page, selector, ...keys);
  assert.ok(await page.isVisible(".tooltip"));
  return textOf(page, ".tooltip");
}

/** The rows of a section's table, with "|" between the cells. */
export const rowsOf = (page, section) =>
  page
    .locator(`${section} tbody tr`)
    .evaluateAll((rows) =>
      rows.map(({ cells }) =>
        [...cells].map((cell) => cell.textContent.replace(/\s/g, " ")).join("|"),
      ),
    );

/** Tries an assertion until it holds, for views that follow the selection after a while. */
export async function eventually(check) {
  for (const deadline = Date.now() + SETTLING_MS; ; await setTimeout(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export function assertNear(value, expected, tolerance) {
  assert.ok(Math.abs(value / expected - 1) <= tolerance, `${value} is not near ${expected}`);
}

/** The stretch that a trace's timeline shows, in microseconds. */
export async function shown(page) {
  const [, start, end, unit] = /([\d.]+)–([\d.]+) (\S+)/.exec(
    await textOf(page, "#timeline output"),
  );
  return [start, end].map((value) => value * { ns: 1e-3, µs: 1, ms: 1e3, s: 1e6 }[unit]);
}

/** How far from a canvas's left edge a fraction of the data's width is. */
const across = (width, fraction) => 76 + fraction * (width - 92);

/** A point of a canvas in the window, by a fraction of the width that the data take. */
export async function pointAt(page, selector, fraction, y) {
  const box = await page.locator(selector).evaluate((canvas) => {
    canvas.scrollIntoView({ block: "nearest" });
    return canvas.getBoundingClientRect().toJSON();
  });
  return [box.x + across(box.width, fraction), box.y + y];
}

/** Red, green, blue and opacity at such a point. A copy is read, lest the browser warn. */
export async function colourAt(page, selector, fraction, y) {
  await drawn(page);
  const canvas = page.locator(selector);
  const x = across(await canvas.evaluate(({ width }) => width), fraction);
  return canvas.evaluate(
    (original, [x, y]) => {
      const pen = new OffscreenCanvas(1, 1).getContext("2d");
      pen.drawImage(original, x, y, 1, 1, 0, 0, 1, 1);
      return [...pen.getImageData(0, 0, 1, 1).data];
    },
    [Math.round(x), y],
  );
}

/** A variable of theme.css, as colourAt() would give it. */
export async function themeColour(page, name) {
  const hex = await page.evaluate(
    (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim(),
    name,
  );
  return [...[1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)), 255];
}

export const distance = (one, other) => Math.hypot(...one.map((part, at) => part - other[at]));

export const picture = (page, selector) =>
  page.locator(selector).evaluate((canvas) => canvas.toDataURL());

/** The texts that a canvas writes when it is drawn anew. */
export const writtenOn = (page, selector) =>
  page.locator(selector).evaluate(async (canvas) => {
    const [pen, texts] = [canvas.getContext("2d"), []];
    pen.fillText = (text) => texts.push(text);
    dispatchEvent(new Event("themechange"));
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    delete pen.fillText;
    dispatchEvent(new Event("themechange"));
    return texts;
  });

/** Where the keyboard's focus is: the section or the bar, and the element's words. */
export const focused = (page) =>
  page.evaluate(() => {
    const element = document.activeElement;
    const words = element.getAttribute("aria-label") ?? element.textContent.replace(/\s/g, " ");
    const place = element.closest("section, header");
    return place ? `${place.id || "bar"}: ${words}` : "nowhere";
  });

/** Gives `use` a window of 500 pixels, which the page must not be wider than. */
export async function inNarrowWindow(page, use) {
  await page.setViewportSize({ width: 500, height: 800 });
  try {
    await drawn(page);
    await use();
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  } finally {
    await page.setViewportSize(WINDOW);
    await drawn(page);
  }
}

/** The texts of the bar's links that are hidden or cut off. */
export const hiddenLinks = (page) =>
  page.locator(".bar a").evaluateAll((links) =>
    links
      .filter((link) => {
        const { left, right, top, height } = link.getBoundingClientRect();
        return [left + 2, right - 2].some(
          (x) => document.elementFromPoint(x, top + height / 2) !== link,
        );
      })
      .map((link) => link.textContent),
  );

/** The words of up to 15 letters that a table has broken across lines. */
export const brokenWords = (page) =>
  page.locator("th, td").evaluateAll((cells) =>
    cells.flatMap((cell) => {
      const [walker, broken] = [document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), []];
      for (let text; (text = walker.nextNode());)
        for (const { 0: word, index } of text.data.matchAll(/(?<!\S)\w{2,15}(?!\S)/g)) {
          const range = new Range();
          range.setStart(text, index);
          range.setEnd(text, index + word.length);
          if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1)
            broken.push(word);
        }
      return broken;
    }),
  );

export async function assertUnharmed(page) {
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.locator("script").count(), 3);
  assert.notEqual(await page.title(), "taken");
}
