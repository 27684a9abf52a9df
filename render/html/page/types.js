// The data that render/html/*.c write. Times are nanoseconds from the start of the recording. A number that refers to
// something is its place in the list of that name, or -1 for none.

/**
 * @typedef {object} Catalog
 * @property {number} from
 * @property {number} to
 * @property {{name: string, label: string, thin: boolean, hatched: boolean}[]} colors from the bottom of a lane up
 * @property {{name: string, label: string}[]} states
 * @property {Thread[]} threads
 * @property {GoLane[]} goroutines
 * @property {number} goroutineBins the equal parts of the whole run in which they are counted
 * @property {string} goroutinesCaption
 * @property {Lock[]} locks
 * @property {Finding[]} findings
 * @property {{name: string, symbol: string, module: string, runtime: boolean}[]} functions
 * @property {{label: string, file: string, line: number, function: number}[]} frames
 * @property {Stack[]} stacks
 * @property {Shape[]} shapes
 * @property {Range[]} steps the stretches of which the file has only sums, in order
 * @property {[start: number, length: number][]} series two to a thread: its bars, then its samples
 * @property {string} sampling
 * @property {string[]} limits what the recording cannot show
 */

/** @typedef {[from: number, to: number]} Range */

/**
 * @typedef {object} Thread
 * @property {string} name
 * @property {string} process
 * @property {string} role with a star for each number
 * @property {string} exactRole
 * @property {boolean} idle
 * @property {number} working
 * @property {number} owner the thread that has what it waits for at its end
 * @property {number} ownedSince when that wait began
 */

/**
 * The goroutines of one process that have one start function.
 * @typedef {object} GoLane
 * @property {string} name
 * @property {string} size
 * @property {number} mean
 * @property {boolean} shown also where no filter asks for it
 * @property {boolean} culprit
 * @property {number} peak the most that are not idle
 * @property {number[][]} counts by colour and bin, without the zeros at the end
 * @property {{what: string, color: number, stack: number, share: number}[]} sites the commonest
 * @property {number} nSites
 */

/**
 * @typedef {object} Stack
 * @property {number[]} frames innermost first
 * @property {number} own the place in `frames` of the program's innermost frame
 * @property {string} site
 * @property {boolean} cut
 */

/**
 * What many bars have in common. Texts are empty where they do not apply.
 * @typedef {object} Shape
 * @property {number} state
 * @property {number} color
 * @property {boolean} switches it ends in a switch-out
 * @property {boolean} continues it is part of the same call as the wait before
 * @property {string} what
 * @property {string} site
 * @property {string} kind
 * @property {string} object
 * @property {string} purpose
 * @property {number} lock
 * @property {number} stack
 * @property {string} waker
 * @property {number} wakerStack
 * @property {boolean} releases its waker let go of the lock
 */

/** @typedef {{caption: string, stack: number, frame: number, thread: number}} Exhibit */
/** @typedef {{name: string, summary: string, inTurns: boolean, exhibits: Exhibit[]}} Lock */

/**
 * @typedef {object} Finding
 * @property {string} title
 * @property {string} message
 * @property {number[]} threads
 * @property {number[]} culprits
 * @property {number} from
 * @property {number} to
 * @property {number} lock
 * @property {Exhibit[]} exhibits
 */

/**
 * The entries of render/html/series.h. All the sums of a block have the block's start and end.
 * @typedef {object} Series
 * @property {Uint32Array} key
 * @property {Float64Array} start
 * @property {Float64Array} end
 * @property {Float64Array} length
 * @property {Uint32Array} count of a sum; 0 for a single entry
 * @property {Uint32Array} who a run's CPU, or the thread that ended a wait plus 1
 * @property {Float64Array} extra the longest of a sum, or how long before a wait's end its waker acted
 */

/** @typedef {{thread: number, index: number}} Bar */
/** @typedef {{kind: 'finding' | 'lock' | 'wait' | 'function' | 'goroutines', id: number}} Topic */

export {};
