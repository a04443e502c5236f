// Drives the console that is embedded in the binary at IRISLIVE_BIN, in headless Chromium, with simulated captures.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** Long enough for a debug build on a busy machine. */
const PATIENCE_MS = 120_000;
const PHONE = { width: 375, height: 700 };
const HOSTILE = `"'><img src=x onerror=alert(1)>${"W".repeat(120)}`;
/** Playwright adds the flags that keep Chromium's other services off the network. */
const CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic"];

assert(process.env.IRISLIVE_BIN, "set IRISLIVE_BIN to the irislive binary");
const binary = resolve(process.env.IRISLIVE_BIN);
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("IRISLIVE_")));
const folder = mkdtempSync(join(tmpdir(), "irislive-console-"));
const servers = [];
let browser, origin, trace;

function irislive(...args) {
  const { status, stdout, stderr, error } = spawnSync(binary, args, { cwd: folder, env, encoding: "utf8" });
  assert.equal(status, 0, error ?? stdout + stderr);
  return stdout;
}

/** Starts the service on a free port, and gives its origin once it is ready. */
async function serve(...flags) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const address = `127.0.0.1:${probe.address().port}`;
  await once(probe.close(), "close");
  const args = ["serve", "--listen", address, "--database", "sqlite::memory:", "--log", "error", ...flags];
  const server = spawn(binary, args, { env, stdio: ["ignore", "ignore", "inherit"] });
  servers.push(server);
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await fetch(`http://${address}/readyz`).catch(() => null))?.ok) {
    assert(server.exitCode === null && Date.now() < deadline, "the service did not start");
    await sleep(50);
  }
  return `http://${address}`;
}

/**
 * Runs `steps` on `url` at a phone's width. Any script error, CSP violation, dialog, request to another origin or
 * sideways overflow fails the test, as does any HTTP error whose status is not in `refusals`.
 */
async function visit(url, steps, refusals = []) {
  const page = await browser.newPage({ viewport: PHONE });
  page.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    const isExpected = refusals.some((status) => message.text().includes(`responded with a status of ${status}`));
    if (message.type() === "error" && !isExpected) faults.push(message.text());
  });
  page.on("dialog", (dialog) => {
    faults.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  await page.route(
    (target) => target.href !== url && (url.startsWith("file:") || target.origin !== new URL(url).origin),
    (route) => {
      faults.push(`request: ${route.request().url()}`);
      return route.abort();
    },
  );
  try {
    await page.goto(url);
    await steps(page);
    await page.evaluate(() => document.querySelectorAll("details").forEach((details) => (details.open = true)));
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width, "sideways overflow");
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const pick = (page, files) => page.getByLabel("Drop or choose files").setInputFiles(files);
const file = (name, content) => ({ name, mimeType: "application/octet-stream", buffer: Buffer.from(content) });
const pairImage = (name) => join(folder, "pair", `${name}.png`);
const count = (page, selector) => page.locator(selector).count();

async function drop(page, name, text) {
  const dataTransfer = await page.evaluateHandle(
    ([name, text]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([text], name));
      return transfer;
    },
    [name, text],
  );
  await page.dispatchEvent("body", "drop", { dataTransfer });
}

async function assertHeadline(page, headline) {
  const banner = await page.locator(".banner").innerText();
  assert.equal(banner.split("\n")[0], headline, banner);
}

async function assertReflexDrawn(page, frames) {
  await assertHeadline(page, "Live");
  for (const part of [".samples", ".fit", ".light"]) assert(await page.locator(`.chart ${part}`).isVisible(), part);
  for (const part of ["image", ".pupil", ".iris"]) assert.equal(await count(page, `.pictures ${part}`), frames, part);
}

/** Checks that each first Purkinje marker lies on a glint in the picture under it. */
async function assertPairDrawn(page) {
  // Under the centre lamp the glint can cover the fourth image, so only the side-lit picture must show it.
  assert.equal(await count(page, ".pictures figure:last-child .p4"), 1);
  const greys = await page.locator(".pictures .p1").evaluateAll((markers) =>
    Promise.all(
      markers.map(async (marker) => {
        const image = new Image();
        image.src = marker.parentElement.querySelector("image").getAttribute("href");
        await image.decode();
        const canvas = new OffscreenCanvas(image.width, image.height).getContext("2d");
        canvas.drawImage(image, 0, 0);
        return canvas.getImageData(Math.round(marker.cx.baseVal.value), Math.round(marker.cy.baseVal.value), 1, 1)
          .data[0];
      }),
    ),
  );
  assert.deepEqual(
    greys.map((grey) => grey > 200),
    [true, true],
    `greys ${greys}`,
  );
}

before(async () => {
  const executablePath = process.env.PATH.split(delimiter)
    .map((path) => join(path, "chromium"))
    .find(existsSync);
  assert(executablePath, "chromium is not on PATH");
  irislive("simulate", "sequence", "frames", "--fps", "20", "--light-on-s", "0.5");
  irislive("simulate", "pair", "pair");
  trace = JSON.parse(irislive("simulate", "trace", "--light-on-s", "0.5"));
  origin = await serve("--allow-simulated");
  browser = await chromium.launch({ executablePath, args: CHROMIUM_FLAGS });
});

after(async () => {
  for (const server of servers) server.kill("SIGKILL");
  await browser?.close();
  rmSync(folder, { recursive: true });
});

test("the live sample is live, labelled as simulated, and drawn", () =>
  visit(origin, async (page) => {
    await page.getByRole("button", { name: "Live eye" }).press("Enter");
    await assertReflexDrawn(page, 4);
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
    await page.getByText(`Request ${request_id}`).waitFor();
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
    const names = readdirSync(join(folder, "frames")).sort();
    await pick(
      page,
      names.map((name, index) => file(`${index}.png`, readFileSync(join(folder, "frames", name)))).reverse(),
    );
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
    await drop(page, "trace.csv", ["t_s,size", ...trace.t_s.map((t_s, at) => [t_s, trace.size[at]])].join("\n"));
    assert.equal(await count(page, ".banner"), 0, "the earlier verdict is still shown");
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

test("the API reference loads from the service alone", () =>
  visit(origin, async (page) => {
    await page.getByRole("link", { name: "API reference" }).click();
    await page.getByText("/v1/verify/sequence").first().waitFor();
  }));

test("a sequence's report shows the same pictures", () => {
  irislive("verify", "frames", "--fps", "20", "--light-on-s", "0.5", "--report", "sequence.html");
  return visit(pathToFileURL(join(folder, "sequence.html")).href, (page) => assertReflexDrawn(page, 4));
});

test("a pair's report shows its points, and keeps a hostile name as text", () => {
  const name = `${HOSTILE}.png`;
  writeFileSync(join(folder, name), readFileSync(pairImage("center")));
  const { status } = spawnSync(binary, ["verify-pair", name, pairImage("side"), "--report", "pair.html"], {
    cwd: folder,
    env,
  });
  assert.equal(status, 3);
  return visit(pathToFileURL(join(folder, "pair.html")).href, async (page) => {
    await assertHeadline(page, "Undetermined");
    await assertPairDrawn(page);
    assert.equal(await page.locator("h1").innerText(), name);
  });
});
