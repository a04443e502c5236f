// Drives the pages of the binary at IRISLIVE_BIN in headless Chromium, with simulated captures.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

/** Long enough for a debug build on a busy machine. */
const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 120_000);
const PHONE = { width: 375, height: 700 };
export const HOSTILE = `"'><img src=x onerror=alert(1)>${"W".repeat(120)}`;
/** Playwright adds the flags that keep Chromium's other services off the network. */
const CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic"];

assert(process.env.IRISLIVE_BIN, "set IRISLIVE_BIN to the irislive binary");
const binary = resolve(process.env.IRISLIVE_BIN);
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("IRISLIVE_")));
export const folder = mkdtempSync(join(tmpdir(), "irislive-console-"));
const servers = [];
let browser;
export let origin, trace;

export function irislive(...args) {
  return exits(0, ...args);
}

/** Runs the binary, checks its exit status, and gives its output. */
export function exits(expected, ...args) {
  const { status, stdout, stderr, error } = spawnSync(binary, args, { cwd: folder, env, encoding: "utf8" });
  assert.equal(status, expected, error ?? stdout + stderr);
  return stdout;
}

export async function freeAddress() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const address = `127.0.0.1:${probe.address().port}`;
  await once(probe.close(), "close");
  return address;
}

/** Starts a server that is killed after the tests, and gives its process once `address` is ready. */
export async function start(program, args, address) {
  const server = spawn(program, args, { env, cwd: folder, stdio: ["ignore", "ignore", "inherit"] });
  servers.push(server);
  await once(server, "spawn");
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await fetch(`http://${address}/readyz`).catch(() => null))?.ok) {
    assert(server.exitCode === null && Date.now() < deadline, `${program} did not start`);
    await sleep(50);
  }
  return server;
}

export const serveAt = (address, ...flags) =>
  start(binary, ["serve", "--listen", address, "--database", "sqlite::memory:", "--log", "error", ...flags], address);

/** Starts the service on a free port, and gives its origin. */
export async function serve(...flags) {
  const address = await freeAddress();
  await serveAt(address, ...flags);
  return `http://${address}`;
}

/**
 * Runs `steps` on `url` at a phone's width. Any script error, CSP violation, dialog, request to another origin or
 * sideways overflow fails the test, as does any HTTP error whose status is not in `refusals`.
 */
export async function visit(url, steps, refusals = []) {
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

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const pick = (page, files) => page.getByLabel("Drop or choose files").setInputFiles(files);
export const file = (name, content) => ({ name, mimeType: "application/octet-stream", buffer: Buffer.from(content) });
export const pairImage = (name) => join(folder, "pair", `${name}.png`);
export const count = (page, selector) => page.locator(selector).count();

export const asCsv = ({ t_s, size }) => ["t_s,size", ...t_s.map((time_s, at) => [time_s, size[at]])].join("\n");

/** The simulated frames, at 20 a second with the light at 0.5 s, each under the name that `nameOf` gives its index. */
export const frames = (nameOf = (index) => `${index}.png`, from = "frames") =>
  readdirSync(join(folder, from))
    .sort()
    .map((name, index) => file(nameOf(index), readFileSync(join(folder, from, name))));

export async function drop(page, name, text) {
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

export async function assertHeadline(page, headline) {
  const banner = await page.locator(".banner").innerText();
  assert.equal(banner.split("\n")[0], headline, banner);
}

export async function assertReflexDrawn(page, frames) {
  await assertHeadline(page, "Live");
  for (const part of [".samples", ".fit", ".light"]) assert(await page.locator(`.chart ${part}`).isVisible(), part);
  for (const part of ["image", ".pupil", ".iris"]) assert.equal(await count(page, `.pictures ${part}`), frames, part);
}

/** Checks that each first Purkinje marker lies on a glint in the picture under it. */
export async function assertPairDrawn(page) {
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
