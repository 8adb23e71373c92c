import { expect, test } from "vitest";
import { readForm, writeForm } from "../../lib/operations/media/form.ts";
import { BINARY, bytesOf, formOf } from "../support/media.ts";

const TYPE = 'multipart/form-data; charset=utf-8; boundary="b"';
const read = (text) => readForm(Buffer.from(text), TYPE);
const part = (head, content = "x") => `--b\r\n${head}\r\n\r\n${content}\r\n--b--`;
const named = (parameters) => `Content-Disposition: form-data; ${parameters}`;
const file = (name, type = "text/plain") => ({ name: "f", file: { name, type } });

test.each([
  ["bare values, from .NET", named("name=f; filename=a.mp3; filename*=utf-8''a.mp3"), file("a.mp3")],
  ["an extended name alone", named("name=f; filename*=utf-8''a.mp3"), file("a.mp3")],
  ["escaped quotes, from Go", named(String.raw`name="f"; filename="a \"b\"; name=c.mp3"`), file('a "b"; name=c.mp3')],
  ["headers in any order and case", `content-type: a/b\r\n${named('filename="a"; NAME="f"')}`, file("a", "a/b")],
  ["text with a content type", `${named('name="f"')}\r\nContent-Type: text/plain`, { name: "f", file: undefined }],
])("reads %s", (_, head, expected) => {
  expect(read(`a preamble\r\n${part(head)}\r\n`)).toEqual([{ ...expected, bytes: Buffer.from("x") }]);
});

test("reads an empty part, and one in base64", () => {
  expect(read(part(named("name=f"), ""))[0].bytes).toHaveLength(0);
  expect(`${read(part(`${named("name=f")}\r\nContent-Transfer-Encoding: base64`, "aGk="))[0].bytes}`).toBe("hi");
});

test.each([
  ["no boundary", "text"],
  ["no end", part(named("name=f")).slice(0, -2)],
  ["no name", part(named("filename=a"))],
  ["no blank line", `--b\r\n${named("name=f")}\r\n--b--`],
  ["a bare line feed in a header", part(`${named("name=f; filename=a")}\r\nContent-Type: a/b\n${named("name=model")}`)],
])("refuses a form with %s", (_, text) => {
  expect(() => read(text)).toThrow("is not valid multipart/form-data");
});

test("writes what Node reads, and leaves no name open to another reading", async () => {
  const { headers, body } = writeForm([
    { ...file('"été".png', "image/png"), bytes: BINARY },
    { name: "mod\\el", bytes: Buffer.from("a\nb") },
  ]);
  const form = await formOf({ headers, bytes: body });
  expect([...form]).toMatchObject([
    ["f", { name: '"été".png', type: "image/png" }],
    ["mod%5Cel", "a\nb"],
  ]);
  expect(await bytesOf(form.get("f"))).toEqual(BINARY);
});
