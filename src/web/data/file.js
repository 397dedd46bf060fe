// The start of the file that `usage -o html` writes: the first screen, from documents that are in the file.
import {detailsPanel} from './details.js';
import {h, mount} from './dom.js';
import {indexFleet} from './fleet.js';
import {pageBody, pageHeader, startFrame} from './frame.js';
import {overviewScreen} from './overview.js';
import {assignTeamColours} from './paint.js';
import {followAddress} from './place.js';

/** @param {string} id */
const documentInFile = (id) => JSON.parse(/** @type {Element} */ (document.getElementById(id)).textContent || '');

const savedFleet = indexFleet(documentInFile('fleet-document'));
/** @type {Problem[]} */
const savedProblems = documentInFile('problems-document').problems;

assignTeamColours(savedFleet.teams.map((team) => team.name));
followAddress();
startFrame();
mount(() => [
  pageHeader(h('span.pill', {}, `As of ${savedFleet.asOf.replace('T', ' ').replace('Z', ' UTC')}`), null),
  pageBody(overviewScreen(savedFleet, savedProblems), detailsPanel(savedFleet, savedProblems, [])),
]);
