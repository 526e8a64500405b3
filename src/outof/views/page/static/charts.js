// Drawing: the charts that a page was given, and densities that it samples itself.

const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en", { maximumFractionDigits: 6 });

async function embed(element, spec) {
  const options = { renderer: "svg", actions: false, config: DATA.theme };
  return (await vegaEmbed(element, spec, options)).view;
}

function steps(start, stop, number) {
  const inner = Array.from({ length: number }, (_, at) => start + ((stop - start) * at) / number);
  return [...inner, stop];
}

// Where nearly all of a belief lies, taking in an end of its range that is close by.
function reach({ mean, deviation, first, last }) {
  const [start, stop] = [mean - 4.5 * deviation, mean + 4.5 * deviation];
  return [start - deviation < first ? first : start, stop + deviation > last ? last : stop];
}

// Each part is sampled over its own range and tails too, so that a narrow peak is neither missed nor widened.
function sampled(belief, start, stop, edges) {
  [start, stop] = [Math.max(start, belief.first), Math.min(stop, belief.last)];
  const fine = belief.parts.length > 3 ? 30 : 90;
  const scores = [...steps(-5, 5, fine), ...[6, 8, 12, 20, 50].flatMap((far) => [-far, far])];
  const own = belief.parts.flatMap(({ mean, deviation }) => scores.map((score) => mean + score * deviation));
  const near = steps(-6, -2, 12).flatMap((power) => {
    const gap = (stop - start) * 10 ** power;
    return [start + gap, stop - gap];
  });
  const all = new Set([...steps(start, stop, 120), ...own, ...near, ...edges]);
  const inside = [...all].filter((x) => x >= start && x <= stop).sort((x, y) => x - y);
  return inside.map((x) => ({ x, y: belief.density(x) }));
}

// The height of a curve, less the last hundredth of its range beside a spike without limit.
function heightOf(belief, points) {
  const [start, stop] = reach(belief);
  const spikes = points.filter(({ y }) => y === Infinity).map(({ x }) => x);
  const clear = points.filter(({ x }) => spikes.every((end) => Math.abs(x - end) >= (stop - start) / 100));
  return [clear.reduce((top, { y }) => Math.max(top, y), 0), spikes.length > 0];
}

// Draws `beliefs`, a map from names, with the first shaded from one end of `shade` to the other. Only the
// first `framed` set the axes. Gives a sentence on any curve that is cut off.
function drawDensities(view, beliefs, { shade, guides, show, edges = [0, 1], framed = beliefs.size }) {
  const [main] = beliefs.values();
  // A little room beyond each guide keeps it off the frame.
  const beyond = guides.map((x) => Math.min(Math.max(x + 0.06 * (x - main.mean), main.first), main.last));
  const ends = [...[...beliefs.values()].slice(0, framed).flatMap(reach), ...guides, ...beyond];
  const [start, stop] = [Math.min(...ends), Math.max(...ends)];
  const curves = [...beliefs].map(([kind, belief]) => {
    const points = sampled(belief, start, stop, [...shade, ...edges]);
    const [height, spiked] = heightOf(belief, points);
    return { kind, points, height, spiked };
  });
  const top = 1.08 * Math.max(...curves.slice(0, framed).map(({ height }) => height));
  const rows = curves.map(({ kind, points }) =>
    points.map(({ x, y }) => {
      const density = y === Infinity ? "infinite" : String(Number(y.toPrecision(4)));
      return { kind, x, y: Math.min(y, 2 * top), rate: show(x), density };
    }),
  );
  const outside = (rows[[...beliefs.keys()].indexOf("Gaussian")] ?? []).filter(({ x }) => x <= 0 || x >= 1);
  view.data("curves", rows.flat());
  view.data("shade", rows[0].filter(({ x }) => x >= shade[0] && x <= shade[1]).map((row) => ({ ...row })));
  view.data("impossible", outside.map((row) => ({ ...row, side: row.x > 0 })));
  view.data("guides", guides.map((x) => ({ x })));
  view.signal("span", [start, stop]).signal("top", top).resize().run();
  const remark = ({ kind, spiked, height }) => {
    const name = beliefs.size > 1 ? `The curve "${kind}"` : "The curve";
    if (spiked) return `${name} rises without limit, and is cut off.`;
    return height > top ? `${name} is cut off at the top.` : "";
  };
  return curves.map(remark).filter(Boolean).join(" ");
}
