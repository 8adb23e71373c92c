import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { join } from "node:path";
import { listen } from "../../lib/local/listen.ts";

export const certificateIn = (folder) => join(folder, "certificate.pem");
const keyIn = (folder) => join(folder, "key.pem");

/** Node cannot sign a certificate, so this needs `openssl`. */
export function makeCertificate(folder) {
  const request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=bench -addext subjectAltName=IP:127.0.0.1";
  const files = ["-keyout", keyIn(folder), "-out", certificateIn(folder)];
  execFileSync("openssl", [...request.split(" "), ...files], { stdio: "pipe" });
}

/** Makes this process a server on loopback, with TLS and without, and tells its parent both addresses. */
export async function serve(folder, handle) {
  const settings = { keepAliveTimeout: 600_000 };
  const identity = { key: readFileSync(keyIn(folder)), cert: readFileSync(certificateIn(folder)) };
  const plain = await listen(createServer(settings, handle));
  const secure = await listen(createSecureServer({ ...settings, ...identity }, handle));
  process.on("disconnect", () => process.exit());
  process.send({ plain: plain.url, secure: secure.url.replace("http:", "https:") });
}
