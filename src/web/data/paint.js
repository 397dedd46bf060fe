// What colours a held part of a card: nothing but its state, its holder's team, or how long that has been idle.

const teamColours = 9;

/** @type {Map<string, {colour: number, letters: string}>} */
const teamSlots = new Map();

/**
 * Two letters that no other team has, for those who cannot tell the colours apart.
 * @param {string} team
 */
function lettersFor(team) {
  const taken = [...teamSlots.values()].map((slot) => slot.letters);
  const lastWord = team.split(/[-_.]/).pop() || team;
  const wishes = [lastWord.slice(0, 2), ...[...team.slice(1), ...'123456789'].map((letter) => team[0] + letter)];
  return wishes.find((letters) => !taken.includes(letters)) || '';
}

/**
 * The largest teams get a colour, and keep it while they are there, so that the map does not flicker as ranks change.
 * @param {string[]} teams The largest first.
 */
export function assignTeamColours(teams) {
  const present = new Set(teams);
  for (const team of [...teamSlots.keys()]) if (!present.has(team)) teamSlots.delete(team);
  const taken = new Set([...teamSlots.values()].map((slot) => slot.colour));
  const open = [...Array(teamColours).keys()].filter((slot) => !taken.has(slot));
  teams.filter((team) => team && !teamSlots.has(team)).slice(0, open.length)
    .forEach((team, index) => teamSlots.set(team, {colour: open[index], letters: lettersFor(team)}));
}

/** @param {string} team */
export const teamPaint = (team) => `paint-${(teamSlots.get(team) || {colour: 'other'}).colour}`;

/** @param {string} team */
export const teamLetters = (team) => (teamSlots.get(team) || {letters: ''}).letters;

/** @type {[string, string][]} */
export const idleClasses = [
  ['busy', 'Busy'], ['hours', 'Idle under a day'], ['days', 'Idle a day or more'], ['unmeasured', 'Not measured'],
];

/**
 * Without a measurement a holder is neither idle nor busy.
 * @param {Holder | undefined} holder
 */
export function idleClass(holder) {
  if (!holder || holder.idleSeconds === undefined) return 'unmeasured';
  return holder.idleSeconds === 0 ? 'busy' : holder.idleSeconds < 86400 ? 'hours' : 'days';
}
