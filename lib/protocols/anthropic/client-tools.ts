import type { FunctionTool, HostedTool } from "../../canonical/tools.ts";
import { asString, type JsonObject } from "../../json/value.ts";

// Anthropic defines these tools and the client runs them. Claude knows their arguments, and other models must be told.

type Definition = Pick<FunctionTool, "description" | "parameters">;

const text = { type: "string" };
const integer = { type: "integer" };

const fileTool = (purpose: string, commands: string[], more?: JsonObject): Definition => ({
  description:
    `${purpose} view shows a file or lists a folder. create writes file_text. str_replace puts new_str in place of ` +
    "old_str, which must occur once. insert puts insert_text after insert_line. Lines count from 1.",
  parameters: {
    type: "object",
    properties: {
      command: { ...text, enum: ["view", "create", "str_replace", "insert", ...commands] },
      ...{ path: text, view_range: { type: "array", items: integer }, file_text: text },
      ...{ old_str: text, new_str: text, insert_line: integer, insert_text: text, ...more },
    },
    required: ["command"],
  },
});

const DEFINITIONS = new Map<string | undefined, Definition>([
  [
    "bash_20250124",
    {
      description: "Runs a command in a lasting bash session, or restarts the session.",
      parameters: { type: "object", properties: { command: text, restart: { type: "boolean" } } },
    },
  ],
  ["text_editor_20250728", fileTool("Reads and edits the file at path.", [])],
  [
    "memory_20250818",
    fileTool(
      "Keeps notes between conversations, in files below /memories. View that folder before you start a task.",
      ["delete", "rename"],
      { old_path: text, new_path: text },
    ),
  ],
]);

/** The function that stands for one of these tools at a provider that lacks it. */
export function asFunction({ name, definition, cache }: HostedTool): FunctionTool | undefined {
  const known = DEFINITIONS.get(asString(definition.type));
  return known && { type: "function", name, ...known, cache };
}
