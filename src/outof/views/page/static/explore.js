// The sliders of `outof explore`. Each has a box beside it, which holds the value and takes any other.

const ROUND = [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8];
const decades = (powers) => powers.flatMap((power) => ROUND.map((digit) => Number(`${digit}e${power}`)));
const distinct = (values) => [...new Set(values)].sort((x, y) => x - y);
const SHAPES = [...decades([-1, 0, 1, 2]), 1000];
const TOTALS = distinct([...steps(0, 50, 50), ...decades([1, 2, 3, 4]), 1e5]);
const THRESHOLDS = distinct([...steps(0, 100, 100), ...decades([-2, -1, 0])]);
// The values at which each slider stops. Those of the count are closest near the ends, where one case matters.
const STOPS = {
  total: () => TOTALS,
  count() {
    const total = values.total;
    const few = steps(0, 20, 20).filter((count) => count <= total);
    return distinct([...few, ...few.map((count) => total - count), ...steps(0, total, 100).map(Math.round)]);
  },
  alpha: () => SHAPES,
  beta: () => SHAPES,
  threshold: () => THRESHOLDS,
};
const values = {};
// The Gaussian's 97.5% point.
const Z = 1.959963984540054;

function percent(rate, decimals) {
  const [text, step] = [(100 * rate).toFixed(decimals), 10 ** -decimals];
  if (Number(text) === 0 && rate > 0) return `<${step.toFixed(decimals)}%`;
  if (Number(text) === 100 && rate < 1) return `>${(100 - step).toFixed(decimals)}%`;
  return `${text}%`;
}

// A chance that has rounded to 0 or 1 is still no certainty.
const chance = (p) => percent(Math.min(Math.max(p, 1e-9), 1 - 1e-9), 1);

function gaussianOf({ mean, deviation }) {
  const density = (x) => normalDensity((x - mean) / deviation) / deviation;
  return { parts: [{ mean, deviation }], mean, deviation, first: -Infinity, last: Infinity, density };
}

function update(view) {
  const { count, total, alpha, beta } = values;
  const [a, b, threshold] = [alpha + count, beta + total - count, values.threshold / 100];
  const posterior = blend("beta", [1, a, b]);
  const { mean, deviation } = posterior;
  const decimals = Math.max(1, Math.ceil(0.5 - Math.log10(400 * deviation)));
  const show = (rate) => percent(rate, decimals);
  const roughBelow = (x) => normalBelow((x - mean) / deviation);
  const above = betaTails(a, b, threshold)[1];
  const answers = {
    "exact-mean": show(mean),
    "rough-mean": show(mean),
    "exact-interval": [0.025, 0.975].map((p) => show(betaQuantile(a, b, p))).join(" to "),
    "rough-interval": [-Z, Z].map((z) => show(mean + z * deviation)).join(" to "),
    "exact-above": threshold > 0 && threshold < 1 ? chance(above) : percent(above, 1),
    "rough-above": chance(1 - roughBelow(threshold)),
    "exact-impossible": "none",
    "rough-impossible": chance(roughBelow(0) + 1 - roughBelow(1)),
  };
  for (const [id, text] of Object.entries(answers)) byId(id).textContent = text;
  byId("headline").textContent = `${grouped(count)} out of ${grouped(total)}: a rate of about ${show(mean)}`;
  const added = `${grouped(alpha)} event${alpha === 1 ? "" : "s"} in ${grouped(alpha + beta)} cases`;
  const raw = total ? `The counts alone give ${show(count / total)}. ` : "";
  byId("why").textContent =
    `${raw}The prior adds ${added}, so the estimate is ${grouped(a)} out of ${grouped(a + b)}. ` +
    "The more cases there are, the less the prior matters.";
  const beliefs = new Map([
    ["Posterior", posterior],
    ["Gaussian", gaussianOf(posterior)],
    ["Likelihood", blend("beta", [1, count + 1, total - count + 1])],
    ["Prior", blend("beta", [1, alpha, beta])],
  ]);
  const drawing = { shade: [threshold, 1], guides: [threshold], framed: 3 };
  byId("spikes").textContent = drawDensities(view, beliefs, { ...drawing, show: (x) => percent(x, decimals + 1) });
}

// Why the boxes cannot be used as they stand, or nothing. A count may pass its total while the total is typed.
function fault() {
  const wrong = Object.keys(STOPS).map(byId).find((box) => box.value === "" || !box.validity.valid);
  if (wrong) {
    const [least, most] = [wrong.min, wrong.max].map(Number).map(grouped);
    return `${wrong.labels[0].textContent} must be a ${wrong.step === "1" ? "whole " : ""}number from ${least} to ${most}.`;
  }
  return byId("count").valueAsNumber > byId("total").valueAsNumber ? "The count cannot be more than the total." : "";
}

// Takes the values from the boxes, and moves each slider to its nearest stop.
function read() {
  for (const name of Object.keys(STOPS)) {
    values[name] = byId(name).valueAsNumber;
    const slider = byId(`${name}-slider`);
    const gaps = STOPS[name]().map((stop) => Math.abs(stop - values[name]));
    slider.max = gaps.length - 1;
    slider.value = gaps.indexOf(Math.min(...gaps));
    slider.setAttribute("aria-valuetext", values[name]);
  }
  const shapes = `${values.alpha},${values.beta}`;
  byId("prior").value = [...byId("prior").options].some(({ value }) => value === shapes) ? shapes : "";
}

async function start() {
  const view = await embed(byId("density"), DATA.chart);
  const refresh = () => {
    const reason = fault();
    byId("fault").textContent = reason && `${reason} The figures are for the last values that could be used.`;
    if (reason) return;
    read();
    update(view);
  };
  for (const [name, stops] of Object.entries(STOPS)) {
    byId(name).oninput = refresh;
    byId(`${name}-slider`).oninput = ({ target }) => {
      const moved = { ...values, [name]: stops()[target.valueAsNumber] };
      moved.count = Math.min(moved.count, moved.total);
      for (const [other, value] of Object.entries(moved)) byId(other).value = value;
      refresh();
    };
  }
  byId("prior").onchange = ({ target }) => {
    [byId("alpha").value, byId("beta").value] = target.value.split(",");
    refresh();
  };
  refresh();
  document.body.dataset.ready = "yes";
}

start();
