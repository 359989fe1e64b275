// The tab of flame graphs: a choice among those that the trace has.

import * as link from "../link";
import { at } from "../search";
import { FlameGraph } from "./flame";
import { treeOf } from "./flame-tree";
import type { Flame, FlameKind, Scope, Stretch } from "./insights";
import { formatStretch } from "./numbers";
import type { Context, View } from "./pane";

interface Answer extends Flame {
  kind: FlameKind;
  stretch: Stretch | null;
}

export class FlamesView implements View<Answer> {
  readonly body: HTMLElement;
  /** It stays above whatever state a graph is in, so that another can be chosen. */
  readonly chooser = document.createElement("select");
  private readonly graph: FlameGraph;
  private kinds: FlameKind[] | undefined;

  /** `reload` asks again, and `caption` names the trace. */
  constructor(
    private readonly context: Context,
    private readonly caption: string,
    private readonly reload: () => void,
  ) {
    this.graph = new FlameGraph(context);
    this.body = this.graph.root;
    this.chooser.className = "p-chooser";
    this.chooser.ariaLabel = "Flame graph";
    this.chooser.hidden = true;
    this.chooser.addEventListener("change", () => {
      link.set("flame", this.chooser.selectedIndex > 0 ? this.chooser.value : undefined);
      reload();
    });
  }

  async ask(scope: Scope): Promise<Answer> {
    this.kinds ??= await this.context.insights.flames(scope);
    const kind = chosen(this.kinds);
    this.chooser.replaceChildren(...this.kinds.map(({ id, title }) => new Option(title, id)));
    this.chooser.value = kind.id;
    this.chooser.disabled = this.kinds.length === 1;
    this.chooser.hidden = false;
    return { ...(await this.context.insights.flame(kind.id, scope)), kind, stretch: scope.stretch };
  }

  show(answer: Answer): boolean {
    if (answer.frames.length === 0) return false;
    const stretch = answer.stretch ? ` · ${formatStretch(answer.stretch)}` : "";
    this.graph.show(answer.kind, treeOf(answer), this.caption + stretch);
    return true;
  }

  redraw(): void {
    if (this.kinds && chosen(this.kinds).id !== this.chooser.value) this.reload();
    this.graph.draw();
  }
}

function chosen(kinds: FlameKind[]): FlameKind {
  return kinds.find(({ id }) => id === link.get("flame")) ?? at(kinds, 0);
}
