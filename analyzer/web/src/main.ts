// Starts the page on the trace that is embedded in it.

import { attachControls } from "./controls";
import { byId } from "./dom";
import { EmbeddedSource } from "./embedded";
import { showHeader } from "./header";
import { Timeline } from "./timeline";

function showError(error: unknown): void {
  const cause = error instanceof Error ? error.message : String(error);
  byId("status").textContent = `This timeline cannot be shown: ${cause}`;
  byId("status").hidden = false;
}

async function start(): Promise<void> {
  const data = byId("trace");
  const source = await EmbeddedSource.load(data.textContent);
  data.remove();
  showHeader(source.outline);
  attachControls(new Timeline(source, showError));
}

start().catch(showError);
