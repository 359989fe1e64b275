// Starts the page on the trace that is embedded in it.

import { attachAside } from "./aside";
import { byId } from "./dom";
import { EmbeddedSource } from "./embedded";
import { showTimeline } from "./page";
import { causeOf } from "./requests";

function showError(error: unknown): void {
  byId("status").textContent = `This timeline cannot be shown: ${causeOf(error)}`;
  byId("status").hidden = false;
}

async function start(): Promise<void> {
  const source = await EmbeddedSource.load();
  attachAside();
  showTimeline(source);
}

start().catch(showError);
