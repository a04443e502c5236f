// How the console takes files, checks them, and finds their light.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  asCsv,
  assertHeadline,
  assertReflexDrawn,
  count,
  drop,
  file,
  folder,
  frames,
  irislive,
  origin,
  pairImage,
  pick,
  press,
  trace,
  visit,
} from "./harness.js";

const light = (page) => page.getByLabel("Light on");
const checked = (page) => page.getByText("Checked.", { exact: true }).waitFor();
/** Ten seconds of a live pupil, with the light at 6 s. */
const lateTrace = () => JSON.parse(irislive("simulate", "trace", "--light-on-s", "6", "--duration-s", "10"));

async function verifyFrames(page) {
  await light(page).fill("0.5");
  await page.getByLabel("Frames a second").fill("20");
  await press(page, "Verify");
}

/** Drops real paths, as a file manager does. */
async function dropPaths(page, files) {
  const session = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await session.send("Input.dispatchDragEvent", {
      type,
      x: 20,
      y: 20,
      data: { items: [], files, dragOperationsMask: 1 },
    });
  }
}

/** Clicks the plot of the whole capture at `share` of its width. */
async function clickPlot(page, share) {
  const plot = page.locator(".chart > svg").first();
  await plot.click({ position: { x: share * (await plot.boundingBox()).width, y: 50 } });
}

test("a capture with no light time is checked, and a click on its plot sets the light", () =>
  visit(origin, async (page) => {
    await drop(page, "late.csv", asCsv(lateTrace()));
    await assertHeadline(page, "Every check passes");
    assert((await count(page, ".checks .passed")) > 1);
    assert.equal(await count(page, ".chart .reflex"), 1);
    await clickPlot(page, 0.2);
    await assertHeadline(page, "Attack");
    assert.equal(await count(page, ".chart:first-child .reflex"), 1, "the real reflex is not shown");
    await clickPlot(page, 0.6);
    await assertHeadline(page, "Live");
    assert(Math.abs((await light(page).inputValue()) - 6) < 0.1);
    assert.equal(await count(page, ".chart"), 2, "a long capture has no close-up");
  }));

test("a check of frames offers their reflex, and one that fails says what to mend", () =>
  visit(origin, async (page) => {
    await pick(page, frames());
    await page.getByLabel("Frames a second").fill("20");
    await press(page, "Check");
    await page.locator(".offers button").first().click();
    await assertReflexDrawn(page, 4);
    await page.getByLabel("Frames a second").fill("5");
    await press(page, "Check");
    await checked(page);
    assert.match(
      await page.locator(".checks .failed", { hasText: "frame rate" }).innerText(),
      /Fail\s+frame rate 5\s+\w/,
    );
  }));

test("a new file is never judged with the last one's timing", () =>
  visit(origin, async (page) => {
    await pick(page, frames());
    await verifyFrames(page);
    await assertHeadline(page, "Live");
    const routes = [];
    page.on("request", (request) => routes.push(new URL(request.url()).pathname));
    await drop(page, "late.csv", asCsv(lateTrace()));
    await checked(page);
    assert.deepEqual([await light(page).inputValue(), routes.includes("/v1/verify/trace")], ["", false]);
    await pick(page, frames());
    await page.getByText("Fill in the frames a second").waitFor();
    await press(page, "Use the last capture's values");
    await press(page, "Verify");
    await assertHeadline(page, "Live");
  }));

test("editing a field takes the verdict away, and a JSON trace's own light can be edited", () =>
  visit(origin, async (page) => {
    await drop(page, "trace.json", JSON.stringify(trace));
    await assertHeadline(page, "Live");
    assert.equal(await light(page).inputValue(), "0.5");
    await light(page).fill("0");
    assert.deepEqual([await count(page, ".banner"), await count(page, ".chart")], [0, 1]);
    await press(page, "Verify");
    await assertHeadline(page, "Attack");
  }));

test("a dropped folder is read without its other files, and an empty one is explained", () => {
  for (const name of ["take", "empty"]) mkdirSync(join(folder, name));
  for (const { name, buffer } of [...frames(), file("README.txt", "Take 1"), file(".DS_Store", "")]) {
    writeFileSync(join(folder, "take", name), buffer);
  }
  return visit(origin, async (page) => {
    await dropPaths(page, [join(folder, "take")]);
    await page.getByText("Left out: .DS_Store, README.txt").waitFor();
    await verifyFrames(page);
    await assertReflexDrawn(page, 4);
    await dropPaths(page, [join(folder, "empty")]);
    await page.getByText("There is no file to judge").waitFor();
    await page.locator("#folder").setInputFiles(join(folder, "take"));
    await page.getByText("Fill in the frames a second").waitFor();
  });
});

test("an error names the frame's file", () =>
  visit(
    origin,
    async (page) => {
      await pick(page, frames().with(7, file("7.png", "not a picture")));
      await verifyFrames(page);
      assert.match(await page.locator(".banner p").first().innerText(), /^7\.png: /);
    },
    [415],
  ));

test("frames that are named by their times need no rate", () =>
  visit(origin, async (page) => {
    await light(page).fill("0.5");
    await pick(
      page,
      frames((index) => `${index / 20}.png`),
    );
    await assertReflexDrawn(page, 4);
  }));

test("six images are a pair, each in the place that its name gives", () =>
  visit(origin, async (page) => {
    await pick(page, ["z_off", "side2", "center", "z_on", "side", "center2"].map(pairImage));
    await assertHeadline(page, "Undetermined");
    assert.match(
      await page.locator("#chosen").innerText(),
      /^Centre-lit: center.png\nSide-lit: side.png\n[^]*beam off: z_off.png$/,
    );
    await page.getByLabel("Model").first().selectOption("simulated-rig");
    await press(page, "Verify");
    await assertHeadline(page, "Live");
    await press(page, "Check");
    await checked(page);
    assert((await count(page, ".checks li")) > 1);
  }));

test("a tracker's export is read by its own columns and units, on an epoch clock", () =>
  visit(
    origin,
    async (page) => {
      const rows = trace.t_s.map((t_s, at) => [Math.round((1_700_000_000 + t_s) * 1000), trace.size[at] ** 2]);
      await drop(page, "export.csv", ["Clock,Left pupil", ...rows].join("\n"));
      await assertHeadline(page, "Error");
      await page.getByLabel("Time column").fill("Clock");
      await page.getByLabel("Size column").fill("Left pupil");
      await page.getByLabel("Times are in").selectOption("ms");
      await page.getByLabel("Sizes are").selectOption("area");
      await press(page, "Check");
      await page.getByText("Times count from 1700000000 s.").waitFor();
      await page.locator(".offers button").click();
      await assertReflexDrawn(page, 0);
    },
    [400, 415, 422],
  ));

test("one file of raw frames is read once its shape is given", () => {
  irislive("simulate", "sequence", "plain", "--fps", "20", "--format", "pgm");
  const images = frames(undefined, "plain").map(({ buffer }) => buffer);
  const [, width, height] = /^P5\s(\d+)\s(\d+)/.exec(images[0].toString("latin1", 0, 20));
  const steps = async (page) => {
    await pick(page, file("eye.raw", Buffer.concat(images.map((image) => image.subarray(-width * height)))));
    await assertHeadline(page, "Error");
    await page.locator("form details").evaluate((details) => (details.open = true));
    await page.getByLabel("Width").fill(width);
    await page.getByLabel("Height").fill(height);
    await verifyFrames(page);
    await assertReflexDrawn(page, 4);
  };
  return visit(origin, steps, [400, 415, 422]);
});
