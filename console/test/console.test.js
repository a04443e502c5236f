// The console's verdicts, and its panels of records and models.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  asCsv,
  assertHeadline,
  assertPairDrawn,
  assertReflexDrawn,
  count,
  drop,
  file,
  folder,
  frames,
  HOSTILE,
  origin,
  pairImage,
  pick,
  press,
  serve,
  trace,
  visit,
} from "./harness.js";

test("the live sample is live, labelled as simulated, and drawn", () =>
  visit(origin, async (page) => {
    await page.getByRole("button", { name: "Live eye" }).press("Enter");
    await assertReflexDrawn(page, 4);
    const text = await page.locator("#result").innerText();
    assert.match(text, /The pupil shrank \d+%, starting 0\.\d\d s after the light, and the iris stretched with it\./);
    assert.match(text, /Delay after the light\s+0\.\d\d\ss\s+normal: 0\.17\ss to 0\.40\ss/);
    assert.match(text, /live from [\d.]+, the threshold/);
    assert.match(text, /light on from 0\.50 s.* at 20 a second/);
    assert.equal(await page.locator("#subject .badge").innerText(), "simulated");
    assert.match(await page.getByRole("status").innerText(), /Verdict: live/);
  }));

test("a print pulled away is an attack, with its reason, and overtakes an earlier choice", () =>
  visit(origin, async (page) => {
    await press(page, "Live eye");
    await press(page, "Print pulled away");
    await page.getByRole("heading", { name: "Attack", exact: true }).waitFor();
    assert.match(await page.locator(".banner li").innerText(), /did not constrict/);
  }));

test("a real pupil behind an iris that does not stretch is an attack", () =>
  visit(origin, async (page) => {
    for (const sample of ["Print with a hole", "Textured lens", "Mechanical iris", "Masked print"]) {
      await press(page, sample);
      await assertHeadline(page, "Attack");
      assert.equal(await page.locator(".banner li code").innerText(), "iris_did_not_stretch", sample);
    }
  }));

test("recent verdicts are listed, found by any of their ids, and opened", async () => {
  const own = await serve();
  const verify = async (fields) => {
    const body = JSON.stringify({ ...trace, ...fields });
    return (await fetch(`${own}/v1/verify/trace`, { method: "POST", body })).json();
  };
  const { request_id } = await verify({ subject: HOSTILE, transaction_id: "door-7" });
  await verify({ size: trace.size.map(() => null) });
  const steps = async (page) => {
    const listed = async (...verdicts) => {
      await page.waitForFunction((count) => document.querySelectorAll("#records li").length === count, verdicts.length);
      assert.deepEqual(await page.locator("#records strong").allInnerTexts(), verdicts);
    };
    const find = async (id) => {
      await page.getByLabel("Id to find").fill(id);
      await press(page, "Find");
    };
    await listed("undetermined", "live");
    await drop(page, "trace.json", JSON.stringify(trace));
    await listed("live", "undetermined", "live");
    for (const id of [request_id, "door-7", HOSTILE]) {
      await find("00000000-0000-7000-8000-000000000000");
      await page.getByText("no verdict with that id").waitFor();
      await find(id);
      await listed("live");
    }
    await page.locator("#records button").click();
    await page.locator("#result").getByText(request_id).waitFor();
    assert((await page.locator("#records").innerText()).includes(HOSTILE));
  };
  await visit(own, steps, [404]);
});

test("the pair sample shows its Purkinje points and its simulated model", () =>
  visit(origin, async (page) => {
    await press(page, "Live pair");
    await assertHeadline(page, "Live");
    await assertPairDrawn(page);
    assert.equal(await page.locator("#result .badge").innerText(), "trained on simulated data");
  }));

test("two images are a pair that can be swapped, and is not live without a model", () =>
  visit(origin, async (page) => {
    await pick(page, [pairImage("side"), pairImage("center")]);
    await assertHeadline(page, "Undetermined");
    await assertPairDrawn(page);
    const glint = () => page.locator(".pictures .p1").first().getAttribute("cx");
    const first = await glint();
    await press(page, "Swap centre and side");
    assert.equal(await page.locator("#chosen").innerText(), "Centre-lit: side.png\nSide-lit: center.png");
    assert.notEqual(await glint(), first);
  }));

test("one image is inspected", () =>
  visit(origin, async (page) => {
    await pick(page, pairImage("side"));
    await assertHeadline(page, "Eye found");
    assert.equal(await count(page, ".pictures circle"), 4);
  }));

test("frames are sent in natural order", () =>
  visit(origin, async (page) => {
    await pick(page, frames().reverse());
    await page.getByLabel("Light on").fill("0.5");
    await page.getByLabel("Frames a second").fill("20");
    await press(page, "Verify");
    await assertReflexDrawn(page, 4);
  }));

test("an archive is a clip, whose frames are shown", () =>
  visit(origin, async (page) => {
    assert.equal(spawnSync("tar", ["-cf", "clip.tar", "frames"], { cwd: folder }).status, 0);
    await page.getByLabel("Light on").fill("0.5");
    await page.getByLabel("Frames a second").fill("20");
    await pick(page, join(folder, "clip.tar"));
    await assertReflexDrawn(page, 4);
  }));

test("a dropped trace is judged, as JSON and as CSV", () =>
  visit(origin, async (page) => {
    await drop(page, "trace.json", JSON.stringify(trace));
    await assertReflexDrawn(page, 0);
    await drop(page, "trace.csv", asCsv(trace));
    assert.equal(await count(page, ".banner.live"), 0, "the earlier verdict is still shown");
    await page.getByLabel("Light on").fill("0.5");
    await press(page, "Verify");
    await assertReflexDrawn(page, 0);
  }));

test("an error names its field, and goes once that is mended", () =>
  visit(
    origin,
    async (page) => {
      const point = page.getByLabel("Operating point");
      await point.fill("nonsense");
      await drop(page, "trace.json", JSON.stringify(trace));
      await assertHeadline(page, "Error");
      assert.match(await page.getByRole("alert").innerText(), /invalid_field · field operating_point/);
      assert.equal(await point.getAttribute("aria-invalid"), "true");
      await point.clear();
      await press(page, "Verify");
      await assertHeadline(page, "Live");
    },
    [400],
  ));

test("a hostile file name, and hostile text in an error, stay text", () =>
  visit(
    origin,
    async (page) => {
      await pick(
        page,
        ["center", "side"].map((name) => file(`${HOSTILE}${name}.png`, readFileSync(pairImage(name)))),
      );
      await assertHeadline(page, "Undetermined");
      for (const id of ["#subject", "#chosen"]) assert((await page.locator(id).innerText()).includes(HOSTILE), id);
      await drop(page, `${HOSTILE}.json`, JSON.stringify({ ...trace, "<img src=x>": 1 }));
      await assertHeadline(page, "Error");
      assert.match(await page.getByRole("alert").innerText(), /<img src=x>/);
      assert.equal(await count(page, "img"), 0);
    },
    [400],
  ));

test("models show their rates with counts and bounds, or as unknown", () =>
  visit(origin, async (page) => {
    const card = (name) => page.locator("article", { hasText: name }).innerText();
    assert.match(await card("reflex-default"), /NPCER\)\s+[\d.]+%\s+[\d.]+%\s+\d+\sof\s\d+\s+\d+/);
    assert.match(await card("simulated-rig"), /trained on simulated data/);
    const [model] = await (await fetch(`${origin}/v1/models`)).json();
    const operating_point = { ...model.operating_point, apcer: null, apcer_upper_bound: null, attacks: {} };
    await page.route("**/v1/models", (route) => route.fulfill({ json: [{ ...model, operating_point }] }));
    await page.reload();
    assert.match(await card(model.name), /APCER\)\s+unknown\s+unknown/);
  }));

test("a plain key gets the verdict, the admin key gets the pictures too, and neither is stored", async () => {
  const [plain, admin] = ["plain-key-for-the-console-test", "admin-key-for-the-console-test"];
  const steps = async (page) => {
    await drop(page, "trace.json", JSON.stringify(trace));
    await assertHeadline(page, "Error");
    await page.getByLabel("API key").fill(plain);
    await press(page, "Verify");
    await assertHeadline(page, "Live");
    assert.match(await page.getByRole("status").innerText(), /need the admin key/);
    assert.equal(await count(page, ".chart"), 0);
    await page.locator("article", { hasText: "reflex-default" }).waitFor();
    await page.getByLabel("API key").fill(admin);
    await press(page, "Verify");
    await assertReflexDrawn(page, 0);
    assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  };
  await visit(await serve("--api-key", plain, "--admin-key", admin), steps, [401, 403]);
});

test("every suggested operating point gets a verdict, under a strict operator too", async () => {
  const counts = [];
  for (const url of [origin, await serve("--max-apcer", "0.02")]) {
    await visit(url, async (page) => {
      await drop(page, "trace.json", JSON.stringify(trace));
      await assertHeadline(page, "Live");
      await page.locator("#points option").first().waitFor({ state: "attached" });
      const points = await page.locator("#points option").evaluateAll((options) => options.map(({ value }) => value));
      counts.push(points.length);
      for (const point of points) {
        await page.getByLabel("Operating point").fill(point);
        await press(page, "Verify");
        await page.getByText("Verdict: ").waitFor();
      }
    });
  }
  assert(counts[0] > counts[1], `${counts}`);
});

test("a sample that was refused for want of a key can be verified once there is one", async () => {
  const key = "admin-key-for-the-console-test";
  const steps = async (page) => {
    await press(page, "Live eye");
    assert.match(await page.locator(".banner p").first().innerText(), /^The service needs an API key/);
    await page.getByLabel("API key").fill("wrong");
    await press(page, "Verify");
    await page.getByText("does not know this API key").waitFor();
    await page.getByLabel("API key").fill(key);
    await press(page, "Verify");
    await assertReflexDrawn(page, 4);
  };
  await visit(await serve("--api-key", "plain-key-for-the-console-test", "--admin-key", key), steps, [401]);
});

test("the panel of models follows an activation that was made elsewhere", async () => {
  const key = "admin-key-for-the-console-test";
  const own = await serve("--admin-key", key, "--allow-simulated");
  await visit(own, async (page) => {
    await page.locator("article", { hasText: "reflex-default" }).getByText("The active reflex").waitFor();
    const post = (route, body) =>
      fetch(`${own}/v1/${route}`, { method: "POST", body, headers: { Authorization: `Bearer ${key}` } });
    const model = readFileSync(new URL("../../tests/fixtures/format-1/reflex.json", import.meta.url));
    const { name } = await (await post("models", model)).json();
    assert.equal((await post(`models/${name}/activate`)).status, 200);
    await page.locator("article", { hasText: name }).getByText("The active reflex").waitFor();
  });
});

test("on a phone, a call that hangs shows its progress and can be cancelled", () =>
  visit(origin, async (page) => {
    await page.route("**/v1/verify/sequence", () => {});
    const hanging = page.waitForRequest("**/v1/verify/sequence");
    await press(page, "Live eye");
    await hanging;
    const { y } = await page.getByRole("progressbar").boundingBox();
    assert(y >= 0 && y < page.viewportSize().height, `the progress is out of sight, at ${y}`);
    await Promise.all([page.waitForEvent("requestfailed"), press(page, "Cancel")]);
    assert.equal(await page.getByRole("status").innerText(), "Cancelled.");
    await page.unroute("**/v1/verify/sequence");
    await press(page, "Verify");
    await assertHeadline(page, "Live");
  }));
