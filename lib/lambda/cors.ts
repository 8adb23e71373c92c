import type { MiddlewareObj } from "@middy/core";
import { CorsPolicy } from "../http/cors.ts";
import type { HttpReply, HttpRequest } from "../http/messages.ts";
import { urlResponse } from "./function-url.ts";

export function cors(origins: readonly string[]): MiddlewareObj<HttpRequest, HttpReply> {
  const policy = new CorsPolicy(origins);
  return {
    before({ event }) {
      const answer = policy.preflight(event);
      // An early response skips every `after`, so this one must be in the Function URL's form already.
      return answer && urlResponse(answer);
    },
    after(invocation) {
      invocation.response &&= policy.grant(invocation.event, invocation.response);
    },
  };
}
