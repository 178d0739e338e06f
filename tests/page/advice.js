/* The page of advice. */
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import {
  brokenWords,
  hiddenLinks,
  inNarrowWindow,
  rehearse,
  scratch,
  synthesise,
  visit,
} from "./support.js";

export async function testAdvice(page) {
  synthesise("advised", 6, 1200);
  const words = ["advised", "--machine", "infiniband", "--ranks", 48, "-o", "advice", "--json"];
  const [first] = JSON.parse(rehearse("advise", ...words)).advice;
  assert.equal(first.kind, "balance");
  await visit(page, "advice/advice.html", async () => {
    assert.match(await page.locator("h1").innerText(), /^Balance /);
    const section = page.locator("#change-1");
    assert.ok((await section.innerText()).includes(`${first.gain.toFixed(2)}× as fast`));
    assert.equal(await section.locator("canvas").count(), 1);
    assert.match(await page.locator("#assumptions").innerText(), /from 6 to 48 ranks/);
    for (const text of await page.locator("#assumptions li").allInnerTexts())
      assert.match(text, /^([A-Z]\w* |[a-z_]+: ).*[^.]\.$/);
    assert.match(await section.innerText(), /Where in the program\s+MPI_Isend/);
    await inNarrowWindow(page, async () =>
      assert.deepEqual([...(await brokenWords(page)), ...(await hiddenLinks(page))], []),
    );
  });
  rmSync(join(scratch, "advised/rank-5.trace"));
  rehearse("advise", "advised", "-o", "advice");
  await visit(page, "advice/advice.html", async () => {
    assert.match(await page.locator(".notice").first().innerText(), /only 5 of the run's 6 ranks/);
  });
}
