// Starts the page on the trace that is embedded in it.

import { attachAside } from "./aside";
import { attachControls } from "./controls";
import { byId } from "./dom";
import { EmbeddedSource } from "./embedded";
import { showHeader } from "./header";
import { navigatorOf } from "./navigator";
import { Timeline } from "./timeline";

function showError(error: unknown): void {
  const cause = error instanceof Error ? error.message : String(error);
  byId("status").textContent = `This timeline cannot be shown: ${cause}`;
  byId("status").hidden = false;
}

async function start(): Promise<void> {
  const source = await EmbeddedSource.load();
  showHeader(source.outline);
  attachAside();
  const timeline = new Timeline(source, showError);
  attachControls(timeline);
  navigatorOf(timeline);
}

start().catch(showError);
