// Starts the page on the trace that is embedded in it, or else on that of its server.

import { attachAside } from "./aside";
import { byId } from "./dom";
import { EmbeddedSource } from "./embedded";
import { showTimeline } from "./page";
import { mountPanels } from "./panels";
import { packedInsights } from "./panels/packed";
import { causeOf } from "./requests";
import { ServedSource } from "./served";

function showError(error: unknown): void {
  byId("status").textContent = `This timeline cannot be shown: ${causeOf(error)}`;
  byId("status").hidden = false;
}

async function start(): Promise<void> {
  const isServed = byId("trace").textContent.trim() === "";
  const source = isServed ? await ServedSource.load() : await EmbeddedSource.load();
  const insights = source instanceof ServedSource ? source.insights : packedInsights(byId("insights"));
  mountPanels(attachAside(), insights, showTimeline(source), source);
}

start().catch(showError);
