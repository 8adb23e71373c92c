import { timingSafeEqual } from "node:crypto";
import { GatewayError } from "../canonical/errors.ts";
import { validate } from "../config/validate.ts";
import { JsonDocument } from "../conversion/json-document.ts";
import { bearerToken, type HttpRequest, jsonReply, type Service } from "../gateway/http.ts";
import type { Platform } from "../gateway/platform.ts";
import { bodyText } from "../gateway/request-body.ts";
import { saveConfiguration } from "../store/generations.ts";
import { hashKey } from "../store/vault.ts";

export function adminApi(platform: Platform): Service {
  async function serve(request: HttpRequest): Promise<object> {
    const digest = (token: string) => Buffer.from(hashKey(token));
    const offered = bearerToken(request);
    if (!offered || !timingSafeEqual(digest(offered), digest(await platform.adminToken()))) {
      throw new GatewayError("unauthenticated", "The admin token is not valid.");
    }
    if (request.method !== "PUT" || request.path !== "/internal/v1/config") {
      throw new GatewayError("not_found", `There is no admin endpoint ${request.method} ${request.path}.`);
    }
    await saveConfiguration(platform.store, validate(new JsonDocument(bodyText(request)).value));
    return { applied: true };
  }

  return (request) =>
    serve(request).then(jsonReply, (thrown) => {
      const { code, message, status } = GatewayError.from(thrown);
      return jsonReply({ error: { code, message } }, status);
    });
}
