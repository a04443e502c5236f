// The forms in `/docs`, as they are prefilled, with only a file added.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { before, test } from "node:test";
import { folder, irislive, origin, pairImage, visit } from "./harness.js";

/** Presses Execute on the operation `id` once `prepare` has run, and gives the answer's JSON. */
async function execute(id, prepare = () => {}) {
  let answer;
  await visit(origin, async (page) => {
    await page.getByRole("link", { name: "API reference" }).click();
    const operation = page.locator(`#operations-verify-${id}`);
    await operation.locator(".opblock-summary-control").click();
    await operation.getByRole("button", { name: "Try it out" }).click();
    const attach = (field, path) => operation.locator(`[data-property-name=${field}] [type=file]`).setInputFiles(path);
    await prepare(attach, operation);
    const [response] = await Promise.all([
      page.waitForResponse(/\/v1\//),
      operation.getByRole("button", { name: "Execute" }).click(),
    ]);
    answer = await response.json();
    assert.equal(response.status(), 200, JSON.stringify(answer));
    // Swagger UI's own tables are wider than a phone.
    await page.goto(origin);
  });
  return answer;
}

const clip = join(folder, "eye.tar");

async function attachPair(attach) {
  for (const field of ["center", "side"]) await attach(field, pairImage(field));
}

before(() => {
  irislive("simulate", "sequence", "eye");
  assert.equal(spawnSync("tar", ["-cf", clip, "eye"], { cwd: folder }).status, 0);
});

test("the form for a sequence gets a verdict on a clip", async () => {
  assert.equal((await execute("sequence", (attach) => attach("clip", clip))).verdict, "live");
});

test("the example trace is live, as JSON and as CSV", async () => {
  const asCsv = (_, operation) => operation.getByLabel("Request content type").selectOption("text/csv");
  assert.deepEqual([(await execute("trace")).verdict, (await execute("trace", asCsv)).verdict], ["live", "live"]);
});

test("the forms for a pair and for both methods get a verdict", async () => {
  assert.equal((await execute("pair", attachPair)).reasons[0].code, "rig_not_calibrated");
  const combined = await execute("combined", (attach) => attachPair(attach).then(() => attach("clip", clip)));
  assert.deepEqual([combined.sequence.verdict, combined.verdict], ["live", "undetermined"]);
});

test("the forms that give no verdict work too", async () => {
  assert((await execute("inspect", (attach) => attach("image", pairImage("side")))).pupil.r > 0);
  assert((await execute("challenge")).flashes.length > 1);
  const check = await execute("check", async (attach, operation) => {
    await operation.getByPlaceholder("fps").fill("30");
    await attach("clip", clip);
  });
  assert.equal(check.reflexes.length, 1);
});
