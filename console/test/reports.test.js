// The pages that `verify --report` and `evaluate --report` write.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import {
  assertHeadline,
  assertPairDrawn,
  assertReflexDrawn,
  count,
  exits,
  folder,
  HOSTILE,
  irislive,
  pairImage,
  visit,
} from "./harness.js";

const open = (name, steps) => visit(pathToFileURL(join(folder, name)).href, steps);

test("a sequence's report shows the same pictures, and an auditor its date, digests and light", () => {
  const flags = ["--fps", "20", "--light-on-s", "0.5", "--report", "sequence.html", "--json"];
  const verdict = JSON.parse(irislive("verify", "frames", ...flags));
  return open("sequence.html", async (page) => {
    await assertReflexDrawn(page, 4);
    const text = await page.locator("main").innerText();
    const digests = [verdict.capture_digest, verdict.model.digest, verdict.best_frames[0].digest];
    for (const fact of [...digests, "on at 0.5 s", "The pupil shrank"]) assert(text.includes(fact), fact);
    const date = Date.parse(/\d{4}-\d\d-\d\d \S+ UTC/.exec(text)[0]);
    assert(Math.abs(Date.now() - date) < 600_000, text);
  });
});

test("a mistimed capture's report plots the reflex that came after the window", () => {
  irislive("simulate", "sequence", "late", "--fps", "20", "--light-on-s", "2", "--duration-s", "4", "--format", "pgm");
  exits(1, "verify", "late", "--fps", "20", "--light-on-s", "0.3", "--report", "late.html");
  return open("late.html", async (page) => {
    assert.equal(await count(page, ".chart .reflex"), 1);
    assert.equal((await page.locator(".chart .samples").getAttribute("d")).match(/M/g).length, 80);
  });
});

test("a pair's report shows its points, and keeps a hostile name as text", () => {
  const name = `${HOSTILE}.png`;
  writeFileSync(join(folder, name), readFileSync(pairImage("center")));
  exits(3, "verify-pair", name, pairImage("side"), "--report", "pair.html");
  return open("pair.html", async (page) => {
    await assertHeadline(page, "Undetermined");
    await assertPairDrawn(page);
    assert.equal(await page.locator("h1").innerText(), name);
  });
});

test("on a phone, an evaluation breaks no number across lines, and no legend covers a chart", () => {
  const rows = ["live", "print"].flatMap((behaviour) =>
    ["1", "2", "3"].map((seed) => {
      writeFileSync(
        join(folder, `${behaviour}${seed}.json`),
        irislive("simulate", "trace", "--behaviour", behaviour, "--seed", seed),
      );
      return `${behaviour}${seed}.json,p${seed},${behaviour === "live" ? "live," : `attack,${"W".repeat(60)}`},0.5`;
    }),
  );
  writeFileSync(join(folder, "manifest.csv"), ["path,subject,label,species,light_on_s", ...rows].join("\n"));
  irislive("evaluate", "manifest.csv", "--compare", "reflex-default", "--report", "evaluation.html");
  return open("evaluation.html", async (page) => {
    const linesOfNumbers = await page.locator("td").evaluateAll((cells) =>
      cells.flatMap((cell) => {
        const [walker, lines] = [document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), []];
        while (walker.nextNode()) {
          for (const { index, 0: number } of walker.currentNode.data.matchAll(/\d[\d.]*%?/g)) {
            const range = new Range();
            range.setStart(walker.currentNode, index);
            range.setEnd(walker.currentNode, index + number.length);
            lines.push(range.getClientRects().length);
          }
        }
        return lines;
      }),
    );
    assert.deepEqual([...new Set(linesOfNumbers)], [1]);
    const gaps = await page
      .locator("figure")
      .evaluateAll((figures) =>
        figures.map(
          (figure) =>
            figure.querySelector(".legend").getBoundingClientRect().top -
            figure.querySelector("svg").getBoundingClientRect().bottom,
        ),
      );
    assert.deepEqual(
      gaps.map((gap) => gap > -1),
      Array(6).fill(true),
    );
  });
});
