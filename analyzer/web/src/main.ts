// Starts the page on the trace that is embedded in it.

import { attachAside } from "./aside";
import { byId } from "./dom";
import { EmbeddedSource } from "./embedded";
import { showTimeline } from "./page";
import { mountPanels } from "./panels";
import { packedInsights } from "./panels/packed";
import { causeOf } from "./requests";

function showError(error: unknown): void {
  byId("status").textContent = `This timeline cannot be shown: ${causeOf(error)}`;
  byId("status").hidden = false;
}

async function start(): Promise<void> {
  const source = await EmbeddedSource.load();
  mountPanels(attachAside(), packedInsights(byId("insights")), showTimeline(source), source);
}

start().catch(showError);
