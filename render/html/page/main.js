// Brings the page to life. If anything before this fails, it stays as it is without script.
import { data } from './data.js';
import { exactRange, forgetJumps, setView } from './actions.js';
import { showDetails } from './details.js';
import { readFragment, writeFragment } from './fragment.js';
import { listenToKeys } from './keys.js';
import { drawLanes, scroller, scrollToCursor, sizeLanes } from './lanes.js';
import { showPanel } from './panels.js';
import { hideTooltip, listenToPointer } from './pointer.js';
import { drawAxis, drawOverview } from './ruler.js';
import { DEFAULTS, framedLock, memoized, observe, state, update } from './state.js';
import { setUpToolbar, showToolbar } from './toolbar.js';

const FRAGMENT_DELAY_MS = 150; // browsers refuse to change the address in every frame

let isAddressDue = false;
let knownFragment = '';

/** An address with no view opens on its finding, and one with nothing at all on the first. */
function followAddress() {
  const linked = readFragment();
  knownFragment = location.hash;
  if (location.hash.length <= 1 && data.findings.length > 0) linked.topic = { kind: 'finding', id: 0 };
  const finding = linked.topic?.kind === 'finding' ? data.findings[linked.topic.id] : null;
  update({
    ...linked,
    range: linked.range && exactRange(linked.range),
    cursor: linked.bar ? `thread ${linked.bar.thread}` : '',
  });
  if (linked.view === DEFAULTS.view && finding && finding.from < finding.to) setView(finding.from, finding.to);
  scroller.scrollTop = 0;
  forgetJumps();
}

function drawTimeline() {
  if (scroller.clientWidth === 0) return; // the report or the picture has its place
  drawOverview();
  drawAxis();
  drawLanes();
}

function keepAddress() {
  if (isAddressDue) return;
  isAddressDue = true;
  setTimeout(() => {
    isAddressDue = false;
    // A link may have changed the address, and its event be yet to come.
    if (location.hash === knownFragment) writeFragment();
    else followAddress();
    knownFragment = location.hash;
  }, FRAGMENT_DELAY_MS);
}

document.documentElement.dataset.theme ??= matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
setUpToolbar();
listenToPointer();
listenToKeys();
observe(memoized(() => [state.range, state.filter, state.group, state.sort, state.tab, framedLock()], showToolbar));
observe(memoized(() => [state.range, state.filter, state.tab, state.flame, state.root], showPanel));
observe(memoized(() => [state.range, state.filter, state.topic, state.bar, state.via], showDetails));
observe(sizeLanes);
observe(memoized(() => [state.cursor, state.bar], scrollToCursor));
observe(drawTimeline);
observe(memoized(() => [state.view], hideTooltip));
observe(keepAddress);
addEventListener('hashchange', followAddress);
scroller.onscroll = () => update({});
new ResizeObserver(() => update({})).observe(scroller);
followAddress();
document.body.classList.add('live');
