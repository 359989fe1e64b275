// The insights of an offline page: what analyzer/src/timeline/insights/pack.rs put in it.

import { type Insights, insightsFrom, type Question } from "./insights";

type Packed = Record<string, { packed: string } | { error: string } | undefined>;

async function unpack(base64: string): Promise<unknown> {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** An answer is unpacked when it is first asked for. */
export function packedInsights(holder: HTMLElement): Insights {
  const answers = JSON.parse(holder.textContent) as Packed;
  holder.remove();
  const ask = async (question: Question): Promise<unknown> => {
    const answer = answers[question.about === "flame" ? `flame ${question.id}` : question.about];
    if (!answer) throw new Error("this page was written without it");
    if ("error" in answer) throw new Error(answer.error);
    return unpack(answer.packed);
  };
  return insightsFrom(ask, false);
}
