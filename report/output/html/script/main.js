/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Data moves one way: a part of the page changes the view, the view gives the selection, and every
 * part shows that.
 */

import { showAbout } from "./about.js";
import { showCode } from "./code.js";
import { showControls } from "./controls.js";
import { showFlame } from "./flame.js";
import { showNeighbours } from "./neighbours.js";
import { select } from "./selection.js";
import { showTable } from "./table.js";
import { showTimeline } from "./timeline.js";
import { view, watchView } from "./view.js";

function showView() {
  const selection = select(view);

  for (const show of [showControls, showTimeline, showTable, showNeighbours, showCode, showFlame])
    show(selection);
}

showAbout();
watchView(showView);
showView();
