// Questions to a source that may be slow or gone, and what the page says meanwhile.

import { byId } from "./dom";

const RETRY_MS = 3000;

const working = new Set<object>();
/** How to ask again, for each channel whose last question failed. */
const failed = new Map<Channel, () => void>();
let retryTimer: number | undefined;

/** The plot is `aria-busy` while anything that will change the page is under way. */
export function setWorking(worker: object, isWorking: boolean): void {
  if (isWorking) working.add(worker);
  else working.delete(worker);
  byId("plot").ariaBusy = String(working.size > 0);
  byId("progress").hidden = ![...working].some((other) => other instanceof Channel);
}

export function retryFailed(): void {
  clearTimeout(retryTimer);
  retryTimer = undefined;
  for (const retry of [...failed.values()]) retry();
}

export function causeOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** One kind of question. One is in flight at a time, only the newest waits, and only its answer is used. */
export class Channel {
  private newest: (() => Promise<void>) | undefined;
  private running = false;
  /** Tells a source that the question in flight is no longer wanted. */
  private wanted = new AbortController();

  get busy(): boolean {
    return this.running && this.newest !== undefined;
  }

  /** A question that fails is shown in the banner, and asked again until it is answered or replaced. */
  ask<Answer>(question: (signal: AbortSignal) => Promise<Answer>, use: (answer: Answer) => void): void {
    this.wanted.abort();
    const { signal } = (this.wanted = new AbortController());
    const job = async (): Promise<void> => {
      let answer: Answer;
      try {
        answer = await question(signal);
      } catch (error) {
        if (this.newest === job) this.fail(error, () => this.running || this.ask(question, use));
        return;
      }
      this.recover();
      if (this.newest === job) use(answer);
    };
    this.newest = job;
    if (!this.running) void this.run();
  }

  cancel(): void {
    this.wanted.abort();
    this.newest = undefined;
    this.recover();
  }

  private async run(): Promise<void> {
    setWorking(this, (this.running = true));
    try {
      for (let done; this.newest && this.newest !== done;) await (done = this.newest)();
    } finally {
      setWorking(this, (this.running = false));
    }
  }

  private fail(error: unknown, retry: () => void): void {
    failed.set(this, retry);
    const cause = byId("failure-cause");
    // A screen reader would announce the same text again.
    if (cause.textContent !== causeOf(error)) cause.textContent = causeOf(error);
    byId("failure").hidden = false;
    retryTimer ??= window.setTimeout(retryFailed, RETRY_MS);
  }

  private recover(): void {
    if (failed.delete(this)) byId("failure").hidden = failed.size === 0;
  }
}
