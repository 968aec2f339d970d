// Draws the README's chart.

const [WIDTH, LEFT, ROW, HEAD] = [720, 190, 24, 40];
const ROOM_FOR_FIGURE = 80;

/**
 * Bars, each group on a scale of its own.
 * @param {{title: string, unit: string, bars: {name: string, value: number, isOurs?: boolean}[]}[]} groups
 * @returns {string} an SVG document
 */
export function chart(groups) {
  const parts = [];
  let y = 0;
  for (const { title, unit, bars } of groups) {
    parts.push(`<text x="12" y="${y + HEAD - 14}" font-weight="bold">${title}</text>`);
    y += HEAD;
    const scale = (WIDTH - LEFT - ROOM_FOR_FIGURE) / Math.max(...bars.map(({ value }) => value));
    for (const { name, value, isOurs } of bars) {
      const width = Math.max(1, Math.round(value * scale));
      parts.push(
        `<text x="${LEFT - 8}" y="${y + 13}" text-anchor="end">${name}</text>`,
        `<rect x="${LEFT}" y="${y}" width="${width}" height="${ROW - 6}" fill="${isOurs ? '#1d6fb8' : '#a9b1ba'}"/>`,
        `<text x="${LEFT + width + 6}" y="${y + 13}">${Math.round(value)} ${unit}</text>`,
      );
      y += ROW;
    }
  }
  const size = `width="${WIDTH}" height="${y + 10}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="#1f2328">\n<rect ${size} fill="#fff"/>\n${parts.join('\n')}\n</svg>\n`;
}
