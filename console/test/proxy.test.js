// The console behind a real nginx, with the configuration in `deploy/` and a limit on uploads.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertHeadline,
  assertReflexDrawn,
  drop,
  file,
  folder,
  freeAddress,
  pick,
  press,
  serveAt,
  start,
  trace,
  visit,
} from "./harness.js";

const MOST_UPLOAD_BYTES = 100_000;

/** Starts nginx in front of the service at `upstream`, and gives its origin. */
async function proxy(upstream) {
  const [http, grpc] = [await freeAddress(), await freeAddress()];
  const site = readFileSync(new URL("../../deploy/nginx.conf", import.meta.url), "utf8")
    .replaceAll(/irislive-\d:8080/g, upstream)
    .replace("listen 8080", `listen ${http}`)
    .replace("listen 8081", `listen ${grpc}`)
    .replace("client_max_body_size 0", `client_max_body_size ${MOST_UPLOAD_BYTES}`);
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const settings = "daemon off; master_process off; pid nginx.pid; error_log stderr emerg; events {}";
  writeFileSync(join(folder, "nginx.conf"), `${settings} http { access_log off; ${paths.join(" ")}\n${site}}`);
  await start("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], http);
  return `http://${http}`;
}

test("nginx's 413 and 502 are explained, and the console works again once the service is back", async () => {
  const address = await freeAddress();
  const service = await serveAt(address);
  const steps = async (page) => {
    await page.getByLabel("Light on").fill("0.5");
    await pick(page, file("long.mp4", Buffer.alloc(50 * MOST_UPLOAD_BYTES)));
    assert.match(await page.locator(".banner").innerText(), /proxy .* too large[^]*status 413/);
    await drop(page, "trace.json", JSON.stringify(trace));
    await assertReflexDrawn(page, 0);
    service.kill("SIGKILL");
    await once(service, "exit");
    await press(page, "Verify");
    assert.match(await page.locator(".banner").innerText(), /proxy .* got no answer[^]*status 502/);
    await page.locator("#models").getByText("got no answer").waitFor();
    await serveAt(address);
    await press(page, "Verify");
    await assertHeadline(page, "Live");
    await page.locator("article", { hasText: "reflex-default" }).waitFor();
  };
  await visit(await proxy(address), steps, [413, 502]);
});
