/** The ways from a function in any view to more about it. */
import { button } from './dom.js';

/** @import { Model } from '../model/model.js' */

/**
 * @param {Model} model
 * @param {number} func
 */
export const sourceButton = (model, func) =>
    button('button', ['Source'], () => model.showFunction('source', func), {
        title: 'Its lines and instructions (s)',
    });

/**
 * @param {Model} model
 * @param {number} func
 */
export const callersButton = (model, func) =>
    button('button', ['Callers and callees'], () => model.showFunction('functions', func), {
        title: 'Callers and callees (c)',
    });

/**
 * @param {Model} model
 * @param {number | undefined} func
 */
export const functionButtons = (model, func) =>
    func === undefined ? [] : [callersButton(model, func), sourceButton(model, func)];
