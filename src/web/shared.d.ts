// Types that most of the modules use.

type Child = import('./data/dom.js').Child;
type Fleet = import('./data/fleet.js').Fleet;
type Match = import('./data/filter.js').Match;
type CardShape = import('./data/cards.js').CardShape;

interface PageScreen { main: Child; side?: Child }

/** What a verdict adds to a node on the map. */
interface Mark { text: string; amend: (shapes: CardShape[]) => CardShape[] }
