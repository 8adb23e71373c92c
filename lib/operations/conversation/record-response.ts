import type { Plan } from "../../conversion/plan.ts";
import type { BeforeSending } from "../../conversion/relays/pump.ts";
import type { Progress } from "../../conversion/relays/relay.ts";
import type { Attempt } from "../../gateway/upstream/attempt.ts";
import { type ResponseRecord, saveResponse } from "../../store/responses.ts";

interface Recorded extends Pick<ResponseRecord, "requestedModel" | "unbilled" | "billedInput"> {
  /** The reply need not wait for the record, since the gateway's own copy will be there by its end. */
  readonly streamsOn?: boolean;
}

/** Records a response that its provider stores, as soon as it has an id. */
export function responseRecorder(
  { call, candidate }: Attempt,
  { adjustments }: Plan,
  progress: Readonly<Progress>,
  { streamsOn, ...request }: Recorded,
): BeforeSending {
  const { instance, owner, trace, tasks } = call;
  const place = { provider: candidate.provider.name, account: candidate.account.name, model: candidate.model };
  let recorded: string | undefined;

  // When the table fails, the answer is still worth having.
  async function save(id: string): Promise<void> {
    recorded = id;
    const record = { owner, ...place, ...request, unbilled: request.unbilled && !progress.usage };
    const saved = await saveResponse(instance.store, id, record).catch((error) =>
      trace.trouble("recording a response", error),
    );
    if (!saved) adjustments.dropped("store", "the reply could not be recorded, so its id cannot be used");
  }
  return () => {
    if (!progress.storedId || progress.storedId === recorded) return undefined;
    const saving = save(progress.storedId);
    return streamsOn ? void tasks.add("recording a response", saving) : saving;
  };
}
