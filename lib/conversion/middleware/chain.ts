import { alternateRoles } from "./alternate-roles.ts";
import { cacheMarks } from "./cache-marks.ts";
import { callArguments } from "./call-arguments.ts";
import { callIds } from "./call-ids.ts";
import { claudeRefusals } from "./claude-refusals.ts";
import { dropForeign } from "./drop-foreign.ts";
import { freeformTools } from "./freeform-tools.ts";
import { fitGeneration } from "./generation.ts";
import { lateSystemMessages } from "./late-system-messages.ts";
import { fitMedia } from "./media.ts";
import type { Middleware } from "./middleware.ts";
import { openaiRefusals } from "./openai-refusals.ts";
import { fitOutputFormat } from "./output-format.ts";
import { pairCalls } from "./pair-calls.ts";
import { reasoningState } from "./reasoning-state.ts";
import { dropBlankText, joinTurns } from "./tidy-turns.ts";
import { fitToolChoice } from "./tool-choice.ts";
import { toolNames } from "./tool-names.ts";

/** Each step relies on those before it. */
export const CHAIN: readonly Middleware[] = [
  dropForeign,
  joinTurns,
  pairCalls,
  reasoningState,
  dropBlankText,
  callIds,
  callArguments,
  fitToolChoice,
  freeformTools,
  toolNames,
  fitMedia,
  lateSystemMessages,
  alternateRoles,
  fitOutputFormat,
  fitGeneration,
  claudeRefusals,
  openaiRefusals,
  cacheMarks,
];
