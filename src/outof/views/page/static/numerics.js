// The few functions that a page must work out itself. The tests hold them to the library's values.

const TINY = 1e-300;

// log Gamma(a), less Stirling's formula (DLMF 5.11.1).
function stirlingRest(a) {
  if (a < 15) return stirlingRest(a + 1) + (a + 0.5) * Math.log1p(1 / a) - 1;
  const r = 1 / (a * a);
  return (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r / 1680))) / a;
}

// k log(k / mean) + mean - k, without the cancellation that large counts would bring.
function deviance(k, mean) {
  const gap = (mean - k) / k;
  return k * (gap - (gap < -0.5 ? Math.log(mean) - Math.log(k) : Math.log1p(gap)));
}

// The logarithm of x^a y^b / B(a, b), where y = 1 - x, in Loader's saddle-point form.
function logKernel(a, b, x, y) {
  const n = a + b;
  const rests = stirlingRest(n) - stirlingRest(a) - stirlingRest(b);
  return rests - deviance(a, n * x) - deviance(b, n * y) + 0.5 * Math.log((a * b) / (2 * Math.PI * n));
}

function betaDensity(a, b, x) {
  if (x < 0 || x > 1) return 0;
  if (x === 0 || x === 1) {
    const [near, far] = x === 0 ? [a, b] : [b, a];
    return near < 1 ? Infinity : near === 1 ? far : 0;
  }
  return Math.exp(logKernel(a, b, x, 1 - x) - Math.log(x) - Math.log1p(-x));
}

function gammaDensity(a, rate, x) {
  if (x <= 0) return x < 0 || a > 1 ? 0 : a === 1 ? rate : Infinity;
  return Math.exp(0.5 * Math.log(a / (2 * Math.PI)) - stirlingRest(a) - deviance(a, rate * x) - Math.log(x));
}

// The chances below and above x, by Lentz's method on the continued fraction of DLMF 8.17.22.
function betaTails(a, b, x) {
  if (x <= 0 || x >= 1) return x <= 0 ? [0, 1] : [1, 0];
  const swapped = x > (a + 1) / (a + b + 2);
  const [p, q, u, v] = swapped ? [b, a, 1 - x, x] : [a, b, x, 1 - x];
  let [value, c, d] = [1, 1, 0];
  for (let step = 1; step < 1e6; step++) {
    const m = step >> 1;
    const term = (u * (step % 2 ? -(p + m) * (p + q + m) : m * (q - m))) / ((p + step - 1) * (p + step));
    d = 1 / (1 + term * d || TINY);
    c = 1 + term / c || TINY;
    value *= c * d;
    if (step % 2 && Math.abs(c * d - 1) < 1e-14) break;
  }
  const tail = Math.min(Math.exp(logKernel(p, q, u, v)) / (p * value), 1);
  return swapped ? [1 - tail, tail] : [tail, 1 - tail];
}

// By halving in logit x.
function betaQuantile(a, b, p) {
  const rate = (logit) => 1 / (1 + Math.exp(-logit));
  let [low, high] = [-700, 40];
  for (let step = 0; step < 60; step++) {
    const middle = (low + high) / 2;
    if (betaTails(a, b, rate(middle))[0] < p) low = middle;
    else high = middle;
  }
  return rate(high);
}

const normalDensity = (z) => Math.exp(-0.5 * z * z) / Math.sqrt(2 * Math.PI);

// By the series of DLMF 7.6.2. Its error is absolute, about 1e-15.
function normalBelow(z) {
  if (Math.abs(z) > 8) return z < 0 ? 0 : 1;
  let [sum, term] = [z, z];
  for (let odd = 3; odd < 300; odd += 2) sum += term *= (z * z) / odd;
  return 0.5 + sum * normalDensity(z);
}

// Each family's density, its mean and deviation, and the end of its range.
const FAMILIES = {
  beta: {
    density: betaDensity,
    moments: (a, b) => [a / (a + b), Math.sqrt((a * b) / (a + b + 1)) / (a + b)],
    end: 1,
  },
  gamma: { density: gammaDensity, moments: (a, rate) => [a / rate, Math.sqrt(a) / rate], end: Infinity },
  // F1 is 2J / (1 + J), where J is a Beta. These moments are rough, and only place the picture.
  f1: {
    density: (a, b, x) => (betaDensity(a, b, x / (2 - x)) * 2) / (2 - x) ** 2,
    moments(a, b) {
      const [mean, deviation] = FAMILIES.beta.moments(a, b);
      return [(2 * mean) / (1 + mean), (2 * deviation) / (1 + mean) ** 2];
    },
    end: 1,
  },
};

// A blend of one family, from weight, alpha, beta for each part in turn. Its x counts in `unit`s,
// from `first`.
function blend(family, numbers, unit = 1, first = 0) {
  const { density, moments, end } = FAMILIES[family];
  const parts = [];
  for (let at = 0; at < numbers.length; at += 3) {
    const [weight, a, b] = numbers.slice(at, at + 3);
    const [mean, deviation] = moments(a, b).map((moment) => moment / unit);
    parts.push({ weight, a, b, mean: first + mean, deviation });
  }
  const sum = (term) => parts.reduce((total, part) => total + part.weight * term(part), 0);
  const mean = sum((part) => part.mean);
  const deviation = Math.sqrt(sum((part) => part.deviation ** 2 + (part.mean - mean) ** 2));
  const last = first + end / unit;
  const at = (x) => unit * sum(({ a, b }) => density(a, b, x === last ? end : (x - first) * unit));
  return { parts, mean, deviation, first, last, density: at };
}

// The density at t of a mean score, where the shares are Dirichlet with shapes a that add up to A above 1:
// (A - 1) / pi times the real part of the integral over u > 0 of the product of (1 + i u (score - t))^-a.
// The path may lean either way. The one on which the integrand is smallest oscillates least.
function ratingDensity(shapes, scores, t) {
  const all = shapes.reduce((sum, a) => sum + a);
  const own = shapes[scores.indexOf(t)];
  if (all - own < 1) return Infinity;
  if (t <= scores[0] || t >= scores.at(-1)) {
    if (Math.abs(all - own - 1) > 1e-9) return 0;
    return ratingDensity(shapes, scores, t + 1e-12 * (scores[0] + scores.at(-1) - 2 * t));
  }
  const scale = Math.sqrt(shapes.reduce((sum, a, at) => sum + a * (scores[at] - t) ** 2, 0));
  const paths = [-Math.PI / 8, 0, Math.PI / 8].map((lean) => {
    const [sine, cosine, step] = [Math.sin(lean), Math.cos(lean), 0.15];
    let [sum, size] = [0, 0];
    for (let v = -18; v < 70 && size < 1e9; v += step) {
      let [log, angle] = [v, lean];
      for (let at = 0; at < shapes.length; at++) {
        const r = (Math.exp(v) * (scores[at] - t)) / scale;
        log -= 0.5 * shapes[at] * Math.log1p(r * (r - 2 * sine));
        angle -= shapes[at] * Math.atan2(r * cosine, 1 - r * sine);
      }
      sum += step * Math.exp(log) * Math.cos(angle);
      size += step * Math.exp(log);
      if (v > 0 && log < -25) break;
    }
    return { sum, size };
  });
  const { sum } = paths.reduce((best, path) => (path.size < best.size ? path : best));
  return Math.max(((all - 1) * sum) / (Math.PI * scale), 0);
}

// As `blend`, for a mean score. The scores rise, and each has one shape.
function rating(shapes, scores) {
  const all = shapes.reduce((sum, a) => sum + a);
  const average = (term) => shapes.reduce((sum, a, at) => sum + a * term(scores[at]), 0) / all;
  const mean = average((score) => score);
  const deviation = Math.sqrt(average((score) => (score - mean) ** 2) / (all + 1));
  const density = (t) => ratingDensity(shapes, scores, t);
  return { parts: [{ mean, deviation }], mean, deviation, first: scores[0], last: scores.at(-1), density };
}
