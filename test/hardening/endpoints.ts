import { KEY, providerConfig } from "../support/gateway.ts";

export const providersAt = (url, settings = {}, accounts = ["main"]) =>
  Object.fromEntries(
    Object.entries({
      chat: "openai-chat",
      responses: "openai-responses",
      claude: "anthropic",
      google: "gemini",
      aws: "bedrock",
    }).map(([name, dialect]) => [name, providerConfig(url, dialect, accounts, settings)]),
  );

function formOf(fields, { field, name }) {
  const form = new FormData();
  for (const [key, value] of Object.entries(fields))
    form.append(key, typeof value === "string" ? value : JSON.stringify(value));
  form.append(field, new Blob(["some bytes"]), name);
  return form;
}

/** Sends a request of the corpus, and reads the whole reply. `bytes` goes in place of its body. */
export async function exchange({ url }, { path, body, form, bytes, method = "POST", key = KEY, headers, signal }) {
  const response = await fetch(`${url}/${path}`, {
    method,
    signal,
    redirect: "manual",
    headers: {
      authorization: `Bearer ${key}`,
      accept: "application/json, text/event-stream",
      ...(!form && { "content-type": "application/json" }),
      ...headers,
    },
    body: bytes ?? (form ? formOf(body, form) : JSON.stringify(body)),
  });
  return { status: response.status, headers: response.headers, text: await response.text() };
}
