// The first screen: problems, the map, and beside them who holds most and what room is left.
import {h} from './dom.js';
import {filterButton, mapPanel} from './map_panel.js';
import {teamPaint} from './paint.js';
import {firstOf, meter, panel} from './parts.js';
import {nodeLink, place} from './place.js';
import {problemsPanel} from './problems.js';
import {cardFigure, figure, resourceName, teamName} from './words.js';

/** @param {Fleet} fleet */
function teamsPanel({teams, teamLabel}) {
  return panel('teams', teamLabel ? 'Teams' : 'Namespaces', h('span.faint', {}, 'cards held'),
    teams.length === 0 && h('p.faint', {}, 'No pod holds a GPU or waits for one.'),
    firstOf('teams', teams, 10, (team) => filterButton('button.team', 'team', teamName(team.name),
      h('span.team-name', {}, teamName(team.name)),
      h('small', {}, [team.idleCards > 0 && `${cardFigure(team.idleCards)} idle`,
        team.waitingPods > 0 && `${figure(team.waitingPods)} waiting`].filter(Boolean).join(' · ')),
      h('b', {}, cardFigure(team.cards)),
      meter(team.cards / (teams[0].cards || 1), place.colour === 'team' ? teamPaint(team.name) : ''))));
}

/** @param {Fleet} fleet */
function roomPanel({largestPods}) {
  return panel('room', 'Largest pod that fits', null,
    largestPods.length === 0 && h('p.faint', {}, 'No GPU pod fits now.'),
    h('ul.room', {}, firstOf('room', largestPods, 6, (pod) => h('li.spread', {key: `${pod.kind} ${pod.resource}`},
      h('span', {}, h('b', {}, pod.units), ` × ${resourceName(pod.resource)} `,
        h('span.faint', {},
          [!pod.resource.includes(pod.kind) && pod.kind, pod.taints.length > 0 && 'tainted']
            .filter(Boolean).join(', '))),
      nodeLink(pod.node)), 'li')));
}

/** @param {Fleet} fleet @param {Problem[]} problems @returns {PageScreen} */
export function overviewScreen(fleet, problems) {
  return {main: [problemsPanel(fleet, problems), mapPanel(fleet)], side: [teamsPanel(fleet), roomPanel(fleet)]};
}
